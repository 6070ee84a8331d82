//! URLs, the environment and TLS, with psql as the oracle.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crosspose_gallery::*;

use crate::actor::Actor;
use crate::servers::{PASSWORD, Server, URL_PASSWORD, program};
use crate::support::assert_problem;

const MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

/// Asserts that crosspose connects by just those URLs by which psql does, and returns how many they are.
#[track_caller]
fn count_accepted(server: &Server, variables: &[(&str, &str)], urls: &[String]) -> usize {
    let home = server.path("");
    let variables = [&[("HOME", home.as_str())], variables].concat();
    let mut ours = Actor::with_environment(&variables);
    let mut accepted = 0;
    let mut differences = Vec::new();
    for url in urls {
        let mut psql = Command::new(program("psql"));
        let psql = psql.env_clear().envs(variables.iter().copied()).args(["-Xw", url, "-c", ""]).output().unwrap();
        let message = ours.ask(&format!("open {url}")).unwrap_err();
        assert!(!message.contains("s3cr"), "{message}");
        if message.ends_with("there is no gallery here") != psql.status.success() {
            differences.push(format!("{message}\npsql: {}", String::from_utf8_lossy(&psql.stderr)));
        }
        accepted += usize::from(psql.status.success());
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    accepted
}

#[test]
#[cfg_attr(not(servers), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn tls_gives_the_outcome_of_psql() {
    let server = Server::start();
    server.certify("ca", "authority", "");
    server.certify("other", "other", "");
    server.certify("self", "localhost", "");
    server.certify_by_ca("named", "db.test", "-addext subjectAltName=DNS:localhost");
    server.certify_by_ca("client", "by_certificate", "");
    ["tls_only", "plain_only", "by_certificate"].iter().for_each(|role| server.add_role(role));
    let url = |user: &str, host: &str, keys: &str| {
        format!("postgres://{user}:{URL_PASSWORD}@{host}:{}/postgres?hostaddr=127.0.0.1&{keys}", server.port)
    };
    let root = |name: &str| format!("sslrootcert={}", server.path(&format!("{name}.crt")));
    let client = format!("sslcert={}&sslkey={}", server.path("client.crt"), server.path("client.key"));
    let ca = server.path("ca.crt");
    // The system trusts the authority.
    let system = [("SSL_CERT_FILE", ca.as_str())];

    for (certificate, its_root) in [(None, "ca"), (Some("self"), "self"), (Some("named"), "ca")] {
        certificate.into_iter().for_each(|name| server.use_certificate(name));
        let mut urls = Vec::new();
        for mode in MODES.map(|mode| format!("sslmode={mode}&")).into_iter().chain([String::new()]) {
            for root in [String::new(), root(its_root), root("other"), root("missing"), "sslrootcert=system".into()] {
                urls.push(url("tls_only", "localhost", &format!("{mode}{root}")));
            }
            urls.push(url("tls_only", "db.test", &format!("{mode}{}", root(its_root))));
            urls.push(url("plain_only", "localhost", &mode));
            urls.push(url("owner", "localhost", &format!("{mode}channel_binding=require")));
        }
        urls.extend(["", &client].map(|keys| url("by_certificate", "localhost", keys)));
        urls.extend(["channel_binding=require", "ssl=true"].map(|keys| url("tls_only", "localhost", keys)));
        assert!((4..urls.len() - 10).contains(&count_accepted(&server, &system, &urls)));
    }

    // A key that others can read, and a certificate that is revoked.
    std::fs::set_permissions(server.path("client.key"), PermissionsExt::from_mode(0o644)).unwrap();
    let by_certificate = url("by_certificate", "localhost", &format!("sslmode=require&{client}"));
    assert_eq!(count_accepted(&server, &[], &[by_certificate]), 0);
    server.write("ca.cnf", "[ca]\ndefault_ca=a\n[a]\ndatabase=index\ncrlnumber=number\ndefault_md=sha256\n");
    server.write("index", "");
    server.write("number", "01\n");
    for (revoked, accepted) in [("client.crt", 1), ("named.crt", 0)] {
        for action in [&format!("-revoke {revoked}"), "-gencrl -crldays 1 -out ca.crl"] {
            server.run("openssl", &format!("ca -config ca.cnf -cert ca.crt -keyfile ca.key {action}"));
        }
        let keys = format!("sslmode=verify-ca&{}&sslcrl={}", root("ca"), server.path("ca.crl"));
        assert_eq!(count_accepted(&server, &[], &[url("tls_only", "localhost", &keys)]), accepted);
    }

    // The root in the home folder, and the variables, count as the URL's keys do.
    let urls = ["", "sslmode=require"].map(|keys| url("tls_only", "localhost", keys));
    assert_eq!(count_accepted(&server, &[("PGSSLMODE", "verify-full")], &urls), 1);
    assert_eq!(count_accepted(&server, &[("PGSSLMODE", "verify-full"), ("PGSSLROOTCERT", &ca)], &urls), 2);
    assert_eq!(count_accepted(&server, &[("PGSSLMODE", "verify")], &urls), 1);
    std::fs::create_dir(server.path(".postgresql")).unwrap();
    for (name, accepted) in [("other.crt", 0), ("ca.crt", 2)] {
        std::fs::copy(server.path(name), server.path(".postgresql/root.crt")).unwrap();
        assert_eq!(count_accepted(&server, &[], &urls), accepted);
    }

    server.certify("expired", "localhost", "-not_before 20200101000000Z -not_after 20200102000000Z");
    server.certify("version1", "localhost", "-x509v1 -config /dev/null");
    for (name, accepted) in [("expired", 1), ("version1", 2)] {
        server.use_certificate(name);
        let urls = ["missing", name].map(|name| url("tls_only", "localhost", &root(name)));
        assert_eq!(count_accepted(&server, &[], &urls), accepted);
    }
}

#[test]
#[cfg_attr(not(servers), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn urls_and_password_files_give_the_outcome_of_psql() {
    let server = Server::start();
    let (port, folder) = (server.port, server.path(""));
    let encoded_folder = folder.replace('/', "%2F");
    let owner = format!("owner:{URL_PASSWORD}");
    let good = [
        format!("postgresql://{owner}@{encoded_folder}:{port}/postgres"),
        format!("postgres://{owner}@/postgres?host={folder}&port={port}&sslmode=verify-full"),
        format!("postgres://?host={folder}&port={port}&user=owner&password={URL_PASSWORD}&dbname=postgres"),
        format!("postgres://{owner}@{encoded_folder}%2Fnone:{port},127.0.0.1:{port}/postgres"),
        format!("postgres://{owner}@[127.0.0.1]:{port}/other?dbname=postgres&application_name=a+b&connect_timeout=5&"),
        format!("{}?options=-c%20work_mem%3D8MB&target_session_attrs=read-write&gssencmode=disable", server.url()),
    ];
    assert_eq!(count_accepted(&server, &[], &good), good.len());
    let bad_keys = "galery=own ssl_mode=verify-full sslmode=verify sslmode= sslmode application_name=%zz \
                    options=-c%20work_mem=8MB options=-c%20nonsense%3D1 target_session_attrs=read-only \
                    connect_timeout=soon password=s3cr dbname=other port=x channel_binding=always";
    let mut bad: Vec<_> = bad_keys.split_whitespace().map(|keys| format!("{}?{keys}", server.url())).collect();
    bad.push(format!("postgres://{owner}@127.0.0.1:{port}"));
    assert_eq!(count_accepted(&server, &[], &bad), 0);

    let port_text = port.to_string();
    let variables = [
        ("PGHOST", folder.as_str()),
        ("PGPORT", &port_text),
        ("PGUSER", "owner"),
        ("PGDATABASE", "postgres"),
        ("PGPASSWORD", PASSWORD),
    ];
    let urls = [format!("postgres://:{port}"), format!("postgres://owner:s3cr@:{port}")];
    assert_eq!(count_accepted(&server, &variables, &urls), 1);

    let bare = format!("postgres://owner@127.0.0.1:{port}/postgres");
    let urls = [format!("{bare}?passfile={folder}/.pgpass"), format!("{bare}?host={folder}"), bare];
    let escaped = PASSWORD.replace(':', "\\:");
    for (lines, mode, accepted) in [
        (format!("# a comment\r\n*:1:*:*:wrong\r\n127.0.0.1:{port}:postgres:owner:{escaped}\r\n"), 0o600, 2),
        (format!("*:*:*:*:{escaped}"), 0o600, 3),
        (format!("*:*:*:*:{escaped}"), 0o644, 0),
        (format!("*:*:*:owner:wrong\n*:*:*:*:{escaped}"), 0o600, 0),
    ] {
        server.write(".pgpass", &lines);
        std::fs::set_permissions(server.path(".pgpass"), PermissionsExt::from_mode(mode)).unwrap();
        assert_eq!(count_accepted(&server, &[], &urls), accepted, "{lines}");
    }
}

#[test]
fn what_is_not_understood_is_refused_by_name_before_connecting() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("postgres://ada:s3cret@{}/faces", listener.local_addr().unwrap());
    let open = |keys: &str| Gallery::open(format!("{url}?{keys}").as_ref());
    for key in ["galery", "ssl_mode", "require_auth"] {
        assert_problem!(open(&format!("{key}=x")), Problem::UnknownKey(name) if name == key);
    }
    for keys in ["gallery=a;b", "gallery=", "gssencmode=require"] {
        assert_problem!(open(keys), Problem::BadUrl(_));
    }
    let message = Actor::with_environment(&[("PGSERVICE", "x")]).ask(&format!("open {url}")).unwrap_err();
    assert!(message.contains("PGSERVICE") && !message.contains("s3cret"));
    assert!(listener.accept().is_err());

    // This server accepts, and then says nothing.
    assert_problem!(open("connect_timeout=1"), Problem::Connection(reason) if reason.contains("in time"));
}
