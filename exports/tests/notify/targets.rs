//! Which targets may be added, and which addresses are private.

use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_exports::notify::{TypedTarget, is_public};

fn typed(kind: Kind, address: &str) -> TypedTarget<'_> {
    TypedTarget {
        kind,
        label: "",
        address,
        repository: "team/agent",
        token: "t",
        allows_private: false,
    }
}

fn problems(typed: TypedTarget) -> String {
    typed.check().err().unwrap_or_default().join(" ")
}

#[test]
fn only_the_internets_addresses_are_public() {
    let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.1.1 172.31.255.255 192.168.0.1 \
        198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 \
        64:ff9b:1::1 2001::1 2002:a00:1::1 fd00::1 fe80::1 fec0::1 ff02::1";
    let public =
        "11.0.0.1 100.128.0.1 172.32.0.1 223.255.255.1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2600::1";
    for (addresses, expected) in [(private, false), (public, true)] {
        for address in addresses.split_whitespace() {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[test]
fn a_private_or_unencrypted_address_needs_an_admin_however_it_is_spelt() {
    for address in [
        "https://127.1/a",
        "https://2130706433/",
        "https://0x7f.0.0.1/",
        "https://[::ffff:10.0.0.1]/",
        "https://example.com@192.168.0.1/",
        "http://example.com/",
    ] {
        let target = typed(Kind::Webhook, address);
        assert!(problems(target).contains("Only an admin"), "{address}");
        assert_eq!(problems(TypedTarget { allows_private: true, ..target }), "");
    }
    for address in ["", "example.com/hook", "ftp://example.com", "file:///hook"] {
        let target = TypedTarget { allows_private: true, ..typed(Kind::Slack, address) };
        assert!(problems(target).contains("whole https:// URL"), "{address}");
    }
}

#[test]
fn what_is_shown_of_a_target_holds_no_secret() {
    let place = |kind, address| typed(kind, address).check().ok().unwrap().place;
    assert_eq!(place(Kind::Slack, "https://me:secret@example.com/secret?secret"), "example.com");
    assert_eq!(place(Kind::Github, " "), "team/agent at api.github.com");
}

#[test]
fn a_repository_is_a_plain_path_and_every_problem_is_named_at_once() {
    let with = |kind, repository| problems(TypedTarget { repository, ..typed(kind, "") });
    assert_eq!(with(Kind::Gitlab, "group/team/agent.js"), "");
    for repository in ["agent", "a/b/c", "../user", "a/b?c", "a/", "https://github.com/a/b"] {
        assert!(with(Kind::Github, repository).contains("team/agent"), "{repository}");
    }
    let bad =
        TypedTarget { label: "a\nb", repository: "", token: "a b", ..typed(Kind::Github, "x") };
    assert_eq!(bad.check().err().unwrap().len(), 4);
}
