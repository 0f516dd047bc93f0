//! Where notifications may go.

use std::net::IpAddr;
use std::sync::LazyLock;

use ipnet::IpNet;
use url::{Host, Url};

use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_domain::ledger::typed;

const MAX_ADDRESS_BYTES: usize = 2000;
const MAX_TOKEN_BYTES: usize = 1000;

/// IANA's special-purpose ranges that are not reachable on the internet, and IPv6's tunnels,
/// which can lead to any IPv4 address.
const RESERVED: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 \
    172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 \
    198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
    ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20";

/// Whether an address is one of the internet's, and so not this machine's or its network's.
pub fn is_public(address: IpAddr) -> bool {
    static RANGES: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
        RESERVED.split_whitespace().map(|range| range.parse().expect("a range")).collect()
    });
    let address = match address.to_canonical() {
        // On an IPv6-only network, NAT64 stands for the IPv4 address in the last four bytes.
        IpAddr::V6(v6) if v6.segments().starts_with(&[0x64, 0xff9b, 0, 0, 0, 0]) => {
            IpAddr::V4((v6.to_bits() as u32).into())
        }
        other => other,
    };
    !RANGES.iter().any(|range| range.contains(&address))
}

/// A new target, as an owner typed it. It holds secrets, so it has no `Debug`.
#[derive(Clone, Copy)]
pub struct TypedTarget<'a> {
    pub kind: Kind,
    /// May be blank.
    pub label: &'a str,
    /// A webhook's URL, or a forge's API. Blank for a forge's hosted service.
    pub address: &'a str,
    pub repository: &'a str,
    pub token: &'a str,
    pub allows_private: bool,
}

/// A target that passed its checks.
pub struct Endpoint {
    pub label: String,
    /// What may be shown of it. Any webhook's path may be a secret, as Slack's is.
    pub place: String,
    pub address: String,
    pub repository: String,
}

impl TypedTarget<'_> {
    /// No problem quotes the address or the token.
    pub fn check(self) -> Result<Endpoint, Vec<String>> {
        let label = match self.label.trim() {
            "" => Ok(self.kind.title().to_owned()),
            label => typed::line("label", label),
        };
        match (label, self.url(), self.repository(), self.check_token()) {
            (Ok(label), Ok(url), Ok(repository), Ok(())) => {
                let origin = url.origin().ascii_serialization();
                let host = origin.trim_start_matches("https://");
                let place = match self.kind.is_forge() {
                    true => format!("{repository} at {host}"),
                    false => host.to_owned(),
                };
                Ok(Endpoint { label, place, address: url.into(), repository })
            }
            (label, url, repository, token) => {
                Err([label.err(), url.err(), repository.err(), token.err()]
                    .into_iter()
                    .flatten()
                    .collect())
            }
        }
    }

    fn url(self) -> Result<Url, String> {
        if self.kind == Kind::Email {
            return Err("Every project already has its email target.".to_owned());
        }
        let typed =
            Some(self.address.trim()).filter(|it| !it.is_empty()).or(self.kind.usual_address());
        let url =
            typed.filter(|it| it.len() <= MAX_ADDRESS_BYTES).and_then(|it| Url::parse(it).ok());
        let url = url.filter(|url| ["http", "https"].contains(&url.scheme())).ok_or(
            "The address must be a whole https:// URL of at most 2,000 characters.".to_owned(),
        )?;
        // A name is checked each time that it is resolved.
        let is_private = match url.host() {
            Some(Host::Ipv4(address)) => !is_public(address.into()),
            Some(Host::Ipv6(address)) => !is_public(address.into()),
            _ => false,
        };
        let problem = match () {
            () if self.allows_private => return Ok(url),
            () if is_private => "The address is private",
            () if url.scheme() == "http" => "The address is not https",
            () => return Ok(url),
        };
        Err(format!(
            "{problem}. Only an admin can add such a target, by allowing private addresses."
        ))
    }

    fn repository(self) -> Result<String, String> {
        if !self.kind.is_forge() {
            return Ok(String::new());
        }
        let path = typed::line("repository", self.repository)?;
        let is_name = |part: &str| {
            part.contains(|it| it != '.')
                && part.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it))
        };
        // GitLab's groups nest.
        let parts = if self.kind == Kind::Gitlab { 2..=usize::MAX } else { 2..=2 };
        if parts.contains(&path.split('/').count()) && path.split('/').all(is_name) {
            return Ok(path);
        }
        Err("The repository must be a path such as team/agent.".to_owned())
    }

    fn check_token(self) -> Result<(), String> {
        match self.token.trim() {
            _ if !self.kind.is_forge() => Ok(()),
            "" => Err("The token is missing.".to_owned()),
            token
                if token.len() <= MAX_TOKEN_BYTES
                    && token.bytes().all(|it| it.is_ascii_graphic()) =>
            {
                Ok(())
            }
            _ => Err("The token must be one word of at most 1,000 ASCII characters.".to_owned()),
        }
    }
}
