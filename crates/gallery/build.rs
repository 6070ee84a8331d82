//! Lets the tests that need a database show as ignored without one.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(servers)");
    println!("cargo::rerun-if-env-changed=CROSSPOSE_POSTGRES");
    if std::env::var_os("CROSSPOSE_POSTGRES").is_some_and(|folder| !folder.is_empty()) {
        println!("cargo::rustc-cfg=servers");
    }
}
