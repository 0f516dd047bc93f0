//! The document around every page.

use holdpoint_web::links;
use leptos::prelude::*;
use leptos::tachys::reactive_graph::OwnedView;
use leptos_axum::ResponseOptions;
use leptos_meta::{MetaTags, Title};

use super::side::Side;
use super::{Card, CodeBlock, Inner, Problems, Unsent, link, text};
use crate::Refusal;
use crate::islands::Live;
use crate::visit::{Draft, Notice, use_visit, use_visitor};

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
            <body class:signed-in=visit.visitor.is_some()>
                <a class="skip" href="#content">
                    "Skip to the content"
                </a>
                <Side />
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
    let release = visit.release.as_ref().map(|it| format!("release {}", it.release.number));
    let project = visit.project.as_ref().map(|it| it.access.project().to_owned());
    let parts = Vec::from_iter(
        [Some(name), release, project, Some("Holdpoint".to_owned())].into_iter().flatten(),
    );
    // leptos_meta writes a title as it is given.
    view! { <Title text=html_escape::encode_text(&parts.join(" · ")).into_owned() /> }
}

/// A route's view: `content` once it has loaded, or else why it could not.
pub fn page(
    title: &'static str,
    content: impl Future<Output = Result<impl IntoAny, Refusal>> + Send + 'static,
) -> AnyView {
    let content: futures_util::future::BoxFuture<_> =
        Box::pin(async { Ok(content.await?.into_any()) });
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
            // Its id makes it a new element on a page that is patched.
            <p class="notice" role="status" id=format!("notice-{:x}", rand::random::<u32>())>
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
