//! Email, through the installation's SMTP server.

use anyhow::{Context, Result, bail, ensure};
use holdpoint_client::api::Trust;
use holdpoint_domain::wording::excerpt;
use holdpoint_exports::notify::{Message, Outcome};
use lettre::message::Mailbox;
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::transport::smtp::client::{Certificate, Tls, TlsParameters};
use lettre::{Address, AsyncSmtpTransport, AsyncTransport, Tokio1Executor};
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};

use super::Step;

#[derive(Clone, clap::Args)]
pub struct MailArgs {
    /// The mail server: smtps://USER:PASSWORD@HOST, or smtp://USER:PASSWORD@HOST?tls=required for STARTTLS
    #[arg(long, env = "HOLDPOINT_SMTP_URL", hide_env_values = true, value_name = "URL")]
    smtp_url: Option<SecretString>,

    /// The sender of every email, such as "Holdpoint <holdpoint@example.com>"
    #[arg(long, env = "HOLDPOINT_MAIL_FROM", value_name = "ADDRESS")]
    mail_from: Option<String>,
}

pub struct Mailer {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
}

/// The library passes over a misspelt `tls`, and would then send the password in the clear.
fn tls(url: &Url, trust: &Trust) -> Result<Tls> {
    let (host, mut asked) = (url.host_str().unwrap_or_default(), None);
    for (key, value) in url.query_pairs() {
        ensure!(key == "tls", "--smtp-url has a setting that is not tls, its only one");
        asked = Some(value);
    }
    let parameters = || {
        let mut builder = TlsParameters::builder(host.to_owned());
        if let Some(pem) = &trust.pem {
            builder = builder.add_root_certificate(Certificate::from_pem(pem)?);
        }
        builder.build()
    };
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    let is_local = host == "localhost" || address.is_ok_and(|it| it.is_loopback());
    Ok(match (url.scheme(), asked.as_deref()) {
        ("smtps", _) => Tls::Wrapper(parameters()?),
        (_, Some("required")) => Tls::Required(parameters()?),
        _ if url.password().is_some() && !is_local => {
            bail!(
                "--smtp-url could send its password in the clear: use smtps://, or add ?tls=required"
            )
        }
        (_, Some(_)) => Tls::Opportunistic(parameters()?),
        (_, None) => Tls::None,
    })
}

impl Mailer {
    /// A blank URL counts as none, as compose files pass unset variables.
    pub fn new(args: &MailArgs, trust: &Trust) -> Result<Option<Self>> {
        let url = args.smtp_url.as_ref().map(|url| url.expose_secret().trim());
        let Some(url) = url.filter(|url| !url.is_empty()) else { return Ok(None) };
        // The cause is left out, since it may quote the password.
        let transport = AsyncSmtpTransport::<Tokio1Executor>::from_url(url).ok().context(
            "--smtp-url must look like smtps://USER:PASSWORD@HOST or smtp://HOST:PORT?tls=required",
        )?;
        let transport = transport.tls(tls(&Url::parse(url)?, trust)?);
        let from = args.mail_from.as_ref().and_then(|from| from.parse().ok());
        let from = from.context("--mail-from must be an email address, since --smtp-url is set")?;
        Ok(Some(Self { transport: transport.build(), from }))
    }

    pub async fn send(&self, to: &str, id: &str, message: &Message) -> Step<Outcome> {
        let to: Address =
            to.parse().map_err(|_| Outcome::Refused("Their address is not valid".to_owned()))?;
        // This keeps out-of-office replies away.
        let automatic = HeaderName::new_from_ascii_str("Auto-Submitted");
        let email = lettre::Message::builder()
            .from(self.from.clone())
            .to(to.into())
            .subject(&message.title)
            .message_id(Some(format!("<{id}@{}>", self.from.email.domain())))
            .header(ContentType::TEXT_PLAIN)
            .raw_header(HeaderValue::new(automatic, "auto-generated".to_owned()))
            .body(message.text())
            .map_err(|error| Outcome::Refused(error.to_string()))?;
        Ok(match self.transport.send(email).await {
            Ok(reply) => Outcome::Delivered(format!("SMTP {}", reply.code())),
            Err(error) => {
                let remark = format!("SMTP {}", excerpt(&error.to_string(), 200));
                if error.is_permanent() {
                    Outcome::Refused(remark)
                } else {
                    Outcome::Faulted(remark)
                }
            }
        })
    }
}
