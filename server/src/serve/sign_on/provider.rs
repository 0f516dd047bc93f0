//! The two halves of the flow, as the provider sees them.

use anyhow::{Context, Result, ensure};
use holdpoint_app::pages::sign_in::SIGN_ON;
use holdpoint_client::api::Trust;
use holdpoint_store::Store;
use holdpoint_store::people::{Admission, Claims};
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim, CoreProviderMetadata,
};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet,
    EndpointNotSet, EndpointSet, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, Scope, TokenResponse, UserInfoClaims,
};
use reqwest::Url;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};

use super::SignOnArgs;
use super::claims::Payload;
use crate::oidc::{Transport, is_protected, unchecked_claims};

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

pub struct Provider {
    issuer: IssuerUrl,
    client_id: ClientId,
    client_secret: Option<ClientSecret>,
    callback: RedirectUrl,
    transport: Transport,
    scopes: Vec<Scope>,
    groups_claim: String,
    pub(super) admission: Admission,
}

/// What ties a provider's answer to the browser that asked for it.
#[derive(Serialize, Deserialize)]
pub(super) struct Secrets {
    state: CsrfToken,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
}

impl Secrets {
    pub fn is_for(&self, state: String) -> bool {
        *self.state.secret() == state
    }
}

impl Provider {
    /// `None` without an issuer. The provider is not contacted, so a server starts without it.
    pub fn new(args: &SignOnArgs, public_url: &str, trust: &Trust) -> Result<Option<Self>> {
        let Some((issuer, id)) = args.oidc_issuer.clone().zip(args.oidc_client_id.clone()) else {
            return Ok(None);
        };
        let issuer = IssuerUrl::new(issuer).ok().filter(|issuer| is_protected(issuer.url()));
        let secret = args.oidc_client_secret.as_ref().map(|secret| secret.expose_secret().trim());
        Ok(Some(Self {
            issuer: issuer.context("--oidc-issuer must be an https address, or one on loopback")?,
            client_id: ClientId::new(id),
            client_secret: secret.map(|secret| ClientSecret::new(secret.to_owned())),
            callback: RedirectUrl::new(format!("{public_url}{SIGN_ON}/callback"))?,
            transport: Transport::new(args.oidc_timeout, trust)?,
            scopes: args
                .oidc_scopes
                .iter()
                .map(|scope| Scope::new(scope.trim().to_owned()))
                .collect(),
            groups_claim: args.oidc_groups_claim.clone(),
            admission: Admission {
                domains: args.oidc_domains.iter().map(|domain| domain.trim().to_owned()).collect(),
                roles: args.oidc_roles.clone(),
            },
        }))
    }

    /// Asks for the provider's endpoints and keys every time, so a new key works at once.
    async fn client(&self) -> Result<Client> {
        let metadata = CoreProviderMetadata::discover_async(self.issuer.clone(), &self.transport);
        let metadata = metadata.await.context("discovery")?;
        let methods = metadata.token_endpoint_auth_methods_supported();
        let auth = match methods.map(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic)) {
            Some(false) => AuthType::RequestBody,
            Some(true) | None => AuthType::BasicAuth,
        };
        let (id, secret) = (self.client_id.clone(), self.client_secret.clone());
        let client = CoreClient::from_provider_metadata(metadata, id, secret);
        Ok(client.set_redirect_uri(self.callback.clone()).set_auth_type(auth))
    }

    /// Where to send the browser, and what to remember until it returns.
    pub(super) async fn begin(&self) -> Result<(Url, Secrets)> {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let flow = CoreAuthenticationFlow::AuthorizationCode;
        let (address, state, nonce) = (self.client().await?)
            .authorize_url(flow, CsrfToken::new_random, Nonce::new_random)
            .add_scope(Scope::new("email".to_owned()))
            .add_scopes(self.scopes.clone())
            .set_pkce_challenge(challenge)
            .url();
        ensure!(is_protected(&address), "the authorization endpoint is not an https address");
        Ok((address, Secrets { state, nonce, verifier }))
    }

    /// Trades a code for an ID token, and checks its signature, issuer, audience, expiry and nonce.
    pub(super) async fn claims(
        &self,
        code: String,
        secrets: Secrets,
        store: &Store,
    ) -> Result<Claims> {
        let client = self.client().await?;
        let exchange = client.exchange_code(AuthorizationCode::new(code))?;
        let exchange = exchange.set_pkce_verifier(secrets.verifier);
        let tokens = exchange.request_async(&self.transport).await.context("the code exchange")?;
        let token = tokens.id_token().context("the provider sent no ID token")?;
        let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let signed = token.claims(&verifier, &secrets.nonce).context("the ID token")?;
        let payload = Payload(unchecked_claims(&token.to_string()));
        ensure!(
            payload.was_issued_to(&self.client_id),
            "the ID token was issued to another client"
        );
        let (issuer, subject) = (self.issuer.as_str(), signed.subject());
        let (mut email, mut is_verified) = (signed.email().cloned(), signed.email_verified());
        let is_settled =
            email.as_ref().is_some_and(|it| payload.vouches_for(it, is_verified).is_some());
        let mut groups = match self.admission.roles.is_empty() {
            true => Some(Vec::new()),
            false => payload.groups(&self.groups_claim)?,
        };
        // Some providers keep these claims out of the ID token. A linked person needs no address.
        if (groups.is_none() || !is_settled && !store.is_linked(issuer, subject).await?)
            && let Ok(request) =
                client.user_info(tokens.access_token().clone(), Some(subject.clone()))
        {
            let info: UserInfoClaims<Payload, CoreGenderClaim> =
                request.request_async(&self.transport).await.context("the user info")?;
            if !is_settled {
                (email, is_verified) = (info.email().cloned(), info.email_verified());
            }
            groups = groups.or(info.additional_claims().groups(&self.groups_claim)?);
        }
        let email = email.filter(|it| payload.vouches_for(it, is_verified) == Some(true));
        Ok(Claims {
            issuer: issuer.to_owned(),
            subject: subject.as_str().to_owned(),
            verified_email: email.map(String::from),
            groups: groups.unwrap_or_default(),
        })
    }
}
