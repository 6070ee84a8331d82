//! Lets the tests that need real photos and face networks show as ignored without them.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(real_faces)");
    let variables = ["CROSSPOSE_DATA", "CROSSPOSE_MODELS"];
    for variable in variables {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    if variables.iter().all(|variable| std::env::var_os(variable).is_some_and(|value| !value.is_empty())) {
        println!("cargo::rustc-cfg=real_faces");
    }
}
