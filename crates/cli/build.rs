//! Lets the tests that need real data, face networks, a browser or a database show as ignored without them.

fn main() {
    for (variable, flag) in [
        ("CROSSPOSE_DATA", "real_data"),
        ("CROSSPOSE_MODELS", "face_networks"),
        ("CROSSPOSE_CHROMIUM", "chromium"),
        ("CROSSPOSE_POSTGRES", "postgres"),
    ] {
        println!("cargo::rustc-check-cfg=cfg({flag})");
        println!("cargo::rerun-if-env-changed={variable}");
        if std::env::var_os(variable).is_some_and(|value| !value.is_empty()) {
            println!("cargo::rustc-cfg={flag}");
        }
    }
}
