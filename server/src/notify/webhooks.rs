//! Slack's incoming webhooks, and signed ones.

use chrono::Utc;
use holdpoint_exports::notify::{Message, Outcome};
use holdpoint_store::notify::Claim;
use reqwest::header::CONTENT_TYPE;
use secrecy::ExposeSecret;
use standardwebhooks::{
    HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP, Webhook,
};

use super::Step;
use super::http::Connection;

pub async fn to_slack(target: &Connection, message: &Message) -> Step<Outcome> {
    let request = target.client.post(target.url.clone()).json(&message.slack());
    Ok(target.send(request).await?.outcome)
}

/// Signed as Standard Webhooks has it, afresh for each attempt.
pub async fn signed(target: &Connection, claim: &Claim, message: &Message) -> Step<Outcome> {
    let (body, now) = (message.webhook().to_string(), Utc::now().timestamp());
    let signature = Webhook::new(claim.secret.expose_secret())
        .and_then(|key| key.sign(&claim.message_id, now, body.as_bytes()))
        .map_err(|error| Outcome::Refused(format!("It cannot be signed: {error}")))?;
    let request = (target.client.post(target.url.clone()))
        .header(CONTENT_TYPE, "application/json")
        .header(HEADER_WEBHOOK_ID, &claim.message_id)
        .header(HEADER_WEBHOOK_TIMESTAMP, now)
        .header(HEADER_WEBHOOK_SIGNATURE, signature);
    Ok(target.send(request.body(body)).await?.outcome)
}
