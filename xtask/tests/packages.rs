//! What the published crates bring with them.

use std::process::Command;

fn dependencies(package: &str) -> Vec<String> {
    let arguments = ["tree", "--offline", "--edges", "normal", "--prefix", "none", "--package", package];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().lines().filter_map(|line| Some(line.split_once(' ')?.0.into())).collect()
}

#[test]
fn the_numeric_crates_bring_no_image_network_or_database_code() {
    let heavy = ["image", "rten", "ureq", "rustls", "tokio", "rusqlite", "tokio-postgres"];
    let found = |package| {
        let all = dependencies(package);
        heavy.into_iter().filter(|name| all.iter().any(|other| other == name)).collect::<Vec<_>>()
    };
    assert_eq!(found("crosspose-cli"), heavy);
    for package in ["crosspose-linalg", "crosspose-metric", "crosspose-adpr", "crosspose-aam", "crosspose-auto"] {
        assert_eq!(found(package), [""; 0], "{package}");
    }
}
