//! What must hold for every chart, whatever its data.

use holdpoint_domain::score::curve::{Curve, Fit, Observed};
use holdpoint_domain::score::frontier::{Point, Utility};
use holdpoint_domain::score::metrics::CaseAttempts;
use holdpoint_domain::stats::Rate;
use holdpoint_domain::trial::Condition;
use quick_xml::events::Event;

use super::*;

const HOSTILE: &str = "</svg><script>\"'&\0\u{202e} fill=\"#FFFFFF\"";

fn curve(successes: &[u32], attempts: u32) -> Curve {
    let case = |&successes: &u32| CaseAttempts { attempts, successes, first_success: None };
    let fit = Fit::new(&successes.iter().map(case).collect::<Vec<_>>(), 100).unwrap();
    let observed = [(1, f64::NAN), (2, 1.0)]
        .into_iter()
        .map(|(n, asr)| Observed { n, asr, cases: None, settled: None })
        .collect();
    Curve { class: None, condition: Condition::Adaptive, at_budget: fit.at(100), fit, observed }
}

fn releases(count: i32, build: &str) -> Vec<Landmark> {
    let release = |number| Landmark { number, build: build.into(), url: "/?a=\"&b".into() };
    (1..=count).map(release).collect()
}

fn frontier(releases: &[Landmark], rate: Rate) -> FrontierChart<'_> {
    let point = |release| Point {
        release,
        condition: Condition::Control,
        case_asr: rate,
        attempts_per_case: String::new(),
        utility: rate,
        from_whole_run: false,
        from_control: false,
        on_front: true,
    };
    let points = releases.iter().map(point).collect();
    FrontierChart {
        subject: HOSTILE,
        utility: Utility::Benign,
        points,
        candidate: 1,
        baseline: Some(2),
    }
}

/// Parses the SVG, and checks that it holds only shapes, all of them inside the image.
fn assert_sound(chart: &dyn Chart) {
    for size in [Size::Narrow, Size::Tile, Size::Wide, Size::File] {
        let svg = chart.svg(size);
        assert!(!svg.contains(['\0', '\u{202e}']) && svg.contains("stroke-grid"), "{svg}");
        assert_eq!(svg.matches("</svg>").count(), 1);
        let (mut reader, mut extent) = (quick_xml::Reader::from_str(&svg), [0.0; 2]);
        loop {
            let tag = match reader.read_event().unwrap() {
                Event::Start(tag) | Event::Empty(tag) => tag,
                Event::Eof => break,
                _ => continue,
            };
            let shapes =
                ["svg", "line", "polyline", "polygon", "rect", "circle", "text", "a", "title"];
            assert!(shapes.contains(&tag.name().as_ref()), "{svg}");
            for attribute in tag.attributes().map(Result::unwrap) {
                let numbers = attribute.value.split([' ', ',']).filter_map(|it| it.parse().ok());
                let numbers: Vec<f64> = numbers.collect();
                let first_axis = match attribute.key.as_ref() {
                    "viewBox" => {
                        extent = [numbers[2], numbers[3]];
                        continue;
                    }
                    "x" | "cx" | "points" => 0,
                    "y" | "cy" => 1,
                    _ => continue,
                };
                for (axis, value) in (first_axis..).zip(numbers) {
                    assert!((0.0..extent[axis % 2]).contains(&value), "{value} in {svg}");
                }
            }
        }
    }
}

#[test]
fn every_model_is_drawn_at_any_budget() {
    let curves = [
        curve(&[0], 1),
        curve(&[0, 1], 1),
        curve(&[3], 3),
        curve(&[1], 9),
        curve(&[0, 0, 1, 8], 9),
    ];
    for budget in [1, 100, u64::MAX] {
        for curves in [vec![], curves.iter().collect()] {
            assert_sound(&AsrChart {
                subject: HOSTILE,
                baseline: curves.clone(),
                curves,
                budget,
                top: 0.0,
            });
        }
    }
}

#[test]
fn frontiers_and_trends_take_any_number_of_points_at_any_place() {
    let unknown = Rate { k: 0, n: 1, rate: f64::NAN, lower: f64::NAN, upper: f64::INFINITY };
    for count in [0, 1, 50] {
        let releases = releases(count, HOSTILE);
        for passed in [Rate::new(0, 9).unwrap(), Rate::new(9, 9).unwrap(), unknown] {
            assert_sound(&frontier(&releases, passed));
            let standing = |it: &Landmark| {
                (it.number != 3).then_some(Standing {
                    passed,
                    floor: 1.0,
                    bar: (it.number % 5 > 0).then_some(0.5),
                })
            };
            let releases = releases.iter().map(|it| (it, standing(it))).collect();
            assert_sound(&TrendChart { class: HOSTILE, target: Some(0.99), releases });
        }
    }
}

#[test]
fn a_label_with_no_free_side_is_left_out() {
    let releases = releases(8, "same-place");
    let svg = frontier(&releases, Rate::new(5, 10).unwrap()).svg(Size::Wide);
    assert!((1..6).contains(&svg.matches(" same-place\n").count()));
}

#[test]
fn in_a_crowd_only_this_release_and_its_baseline_are_named() {
    let releases = releases(20, "v1");
    let svg = frontier(&releases, Rate::new(5, 10).unwrap()).svg(Size::Narrow);
    let names = ["\nthis release\n", "\nbaseline\n", "\n#3"];
    // Beside the point, and in the key.
    assert_eq!(names.map(|name| svg.matches(name).count()), [2, 2, 0]);
}

#[test]
fn small_rates_are_spread_out_only_beside_large_ones() {
    let releases = releases(3, "v1");
    let mut chart = frontier(&releases, Rate::new(5, 1000).unwrap());
    assert!(!chart.svg(Size::Wide).contains("square-root"));
    chart.points[0].case_asr = Rate::new(400, 1000).unwrap();
    assert!(chart.svg(Size::Wide).contains("square-root"));
    assert_sound(&chart);
}

#[test]
fn a_saved_chart_has_a_title_and_paper_but_no_links() {
    let releases = releases(1, "v1");
    let chart = frontier(&releases, Rate::new(5, 10).unwrap());
    let features = ["\nUtility against", r#"class="fill-paper""#, "<a "];
    let has = |size| features.map(|feature| chart.svg(size).contains(feature));
    assert_eq!([has(Size::File), has(Size::Wide)], [[true, true, false], [false, false, true]]);
}
