//! The document around every page.

use holdpoint_web::links;
use leptos::prelude::*;
use leptos::tachys::reactive_graph::OwnedView;
use leptos_axum::ResponseOptions;
use leptos_meta::{MetaTags, Title};

use super::{Card, CodeBlock, Inner, Problems, Unsent, link, text};
use crate::Refusal;
use crate::islands::Live;
use crate::visit::{Draft, Notice, Visit, Visitor, use_visit, use_visitor};

#[component]
pub fn Document<'a>(children: Inner<'a>) -> AnyView {
    let visit = use_visit();
    let is_live = visit.visitor.is_some() && visit.app.site.has_islands;
    let scripts = is_live.then(|| {
        let options = LeptosOptions::builder().output_name("holdpoint").site_pkg_dir("assets");
        view! { <HydrationScripts options=options.build() islands=true /> }
    });
    let body = children.view();
    view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <MetaTags />
                <link rel="icon" href="/assets/icon.svg" />
                <link rel="stylesheet" href="/assets/style.css" />
                {scripts}
            </head>
            <body>
                <a class="skip" href="#content">
                    "Skip to the content"
                </a>
                <Header />
                <main id="content">
                    <SignOnAgain />
                    {body}
                </main>
                {is_live.then(|| view! { <Live /> })}
            </body>
        </html>
    }
    .into_any()
}

/// The steps to the page, each with its address.
fn trail(visit: &Visit) -> Vec<(String, String)> {
    let project = visit.project.iter().map(|it| (it.access.project().to_owned(), it.url.clone()));
    let release = visit.release.iter();
    let release = release.map(|it| (format!("release {}", it.release.number), it.url.clone()));
    project.chain(release).collect()
}

#[component]
fn Header() -> AnyView {
    let visit = use_visit();
    let trail = trail(&visit).into_iter().map(|(name, url)| view! { <a href=url>{name}</a> });
    let links = visit.visitor.as_deref().map(|Visitor { user, waiting, .. }| {
        let waiting = (!waiting.is_empty()).then(|| format!("Waiting for you ({})", waiting.len()));
        view! {
            <nav aria-label="Site" class="site">
                {waiting
                    .map(|text| {
                        view! {
                            <a class="waiting" href="/">
                                {text}
                            </a>
                        }
                    })}
                <a href="/planner">"Planner"</a>
                {user.is_admin.then(|| view! { <a href="/admin">"Admin"</a> })}
                <a href="/account" title="Your account">
                    {user.name.clone()}
                </a>
                <form method="post" action="/logout">
                    <button class="link">"Sign out"</button>
                </form>
            </nav>
        }
    });
    view! {
        <header class="top" id="top">
            <a class="brand" href="/">
                "Holdpoint"
            </a>
            <span class="trail">{trail.collect_view()}</span>
            {links}
        </header>
    }
    .into_any()
}

#[component]
fn SignOnAgain() -> impl IntoView {
    let visit = use_visit();
    let is_stale = visit.visitor.as_ref().is_some_and(|it| it.user.must_sign_on());
    let site = &visit.app.site;
    let here = format!("{}?{}", visit.path, visit.query);
    let start = format!("{}/login/oidc", site.public_url);
    let way = match site.has_sign_on {
        true => link(
            links::with_query(&start, &[("next", here.trim_end_matches('?'))]),
            "Sign on again",
        ),
        false => {
            text::prose("This server no longer has it, so ask for `holdpoint admin user unlink`.")
        }
    };
    is_stale.then(|| {
        view! {
            <p class="warning">
                "Deciding, reviewing and changing settings take a single sign-on from the last twelve hours. "
                {way}
            </p>
        }
    })
}

#[component]
fn PageTitle(name: &'static str) -> impl IntoView {
    let visit = use_visit();
    let name = match &visit.release {
        Some(scope) => format!("{name} of {}", text::build(&scope.release.build)),
        None => name.to_owned(),
    };
    let trail = trail(&visit).into_iter().rev().map(|(name, _)| name);
    let parts: Vec<_> = [name].into_iter().chain(trail).chain(["Holdpoint".to_owned()]).collect();
    // leptos_meta writes a title as it is given.
    view! { <Title text=html_escape::encode_text(&parts.join(" · ")).into_owned() /> }
}

/// A route's view: `content` once it has loaded, or else why it could not.
pub fn page(
    title: &'static str,
    content: impl Future<Output = Result<AnyView, Refusal>> + Send + 'static,
) -> AnyView {
    let content: futures_util::future::BoxFuture<_> = Box::pin(content);
    Suspend::new(loaded(title, content)).into_any()
}

async fn loaded(
    title: &'static str,
    content: futures_util::future::BoxFuture<'static, Result<AnyView, Refusal>>,
) -> OwnedView<AnyView> {
    let (content, visit) = (content.await, use_visit());
    let homeless = visit.posted.as_ref().filter(|posted| posted.place());
    let refusal = homeless.and_then(|posted| posted.refusal.clone());
    let unsent = homeless.map(|posted| view! { <Unsent draft=Draft::clone(posted) /> });
    OwnedView::new(match content {
        Ok(content) => view! {
            <PageTitle name=title />
            {visit.notice.clone().map(|notice| view! { <Confirmation notice /> })}
            {refusal.map(|refusal| view! { <Problems refusal /> })}
            {unsent}
            {content}
        }
        .into_any(),
        Err(own) => view! {
            <Failure refusal=refusal.unwrap_or(own) />
            {unsent}
        }
        .into_any(),
    })
}

#[component]
fn Confirmation(notice: Notice) -> AnyView {
    match notice.secret {
        None => view! {
            <p class="notice" role="status">
                {notice.text}
            </p>
        }
        .into_any(),
        Some(text) => view! {
            <section class="card status pass" role="status" tabindex="-1" autofocus>
                <h2>{notice.text}</h2>
                <CodeBlock text />
            </section>
        }
        .into_any(),
    }
}

/// Stands in for a page that cannot be shown.
#[component]
pub fn Failure(refusal: Refusal) -> AnyView {
    expect_context::<ResponseOptions>().set_status(refusal.status());
    let (title, advice) = match refusal.status {
        404 => (
            "Not found",
            "Check the address. If it is right, you may not be a member of the project: ask one \
             of its owners.",
        ),
        410 => ("No longer kept", "A backup from before then still has it."),
        403 => ("Not allowed", "Nothing was changed."),
        503 => ("Not available", "Nothing was lost. Reload this page in a moment."),
        500 => ("Something went wrong", "Try again, or tell whoever runs this server."),
        _ => ("That did not work", "Nothing was changed. Go back and try again."),
    };
    view! {
        <PageTitle name=title />
        <Card class="narrow">
            <h1>{title}</h1>
            <p data-failure>{text::prose(&refusal.sentences.join(" "))}</p>
            <p class="muted">{advice}</p>
            <p>
                <a href="/">"Go to your projects"</a>
            </p>
        </Card>
    }
    .into_any()
}

/// Makes the page that holds it follow what happens in the visitor's projects, without a reload.
#[component]
pub fn Follow() -> impl IntoView {
    view! { <span hidden data-pulse=use_visitor().pulse.clone()></span> }
}
