//! The networks and ONNX Runtime's answers come from tests/fixtures/generate.py, which records the version.

use std::assert_matches;
use std::path::{Path, PathBuf};

use crosspose_nn::{Error, Onnx, OnnxError, OnnxSelection, WeightsFile};
use proptest::prelude::*;

const SIZE: [usize; 2] = [16, 12];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn load(file: &Path) -> Result<Onnx, Error> {
    Onnx::load(&WeightsFile::read(file)?, OnnxSelection::default())
}

fn run(file: &Path) -> Result<Vec<f32>, Error> {
    let write_row = |y: usize, row: &mut [f32]| {
        let indices = y * row.len()..;
        row.iter_mut().zip(indices).for_each(|(value, index)| *value = (index * 37 % 101) as f32 / 50.0 - 1.0);
    };
    Ok(load(file)?.run(SIZE, &write_row)?.concat())
}

fn refusal(name: &str) -> OnnxError {
    match run(&fixture(name)) {
        Err(Error::Onnx { source, .. }) => source,
        other => panic!("{name} gave {other:?}"),
    }
}

#[test]
fn networks_match_onnx_runtime() {
    let answers: serde_json::Value = serde_json::from_slice(&std::fs::read(fixture("answers.json")).unwrap()).unwrap();
    let trunks = ["residual", "mobile", "pyramid", "channels-last", "dilated"];
    let upgrades = ["lrn", "softmax-11", "resize-10-linear", "resize-10-nearest", "resize-10-shrink"];
    for name in trunks.into_iter().chain(upgrades) {
        let expected: Vec<f32> = serde_json::from_value(answers[name].clone()).unwrap();
        let found = run(&fixture(&format!("{name}.onnx"))).unwrap();
        assert_eq!(found.len(), expected.len(), "{name}");
        assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-4), "{name}: {found:?}");
    }
}

#[test]
fn a_network_that_cannot_run_right_is_refused_with_the_cause() {
    for (name, cause) in [("resize-cubic.onnx", "cubic"), ("training.onnx", "training"), ("hardmax.onnx", "Hardmax")] {
        assert!(matches!(refusal(name), OnnxError::Unsupported(message) if message.contains(cause)), "{name}");
    }
    assert_eq!(refusal("external.onnx"), OnnxError::ExternalData);
    assert_matches!(refusal("answers.json"), OnnxError::Malformed(_));
}

#[test]
fn a_network_tells_whether_it_scales_its_input() {
    let is_scaled_inside = |name| load(&fixture(name)).unwrap().input().is_scaled_inside;
    assert!(is_scaled_inside("mobile.onnx") && !is_scaled_inside("residual.onnx"));
}

#[test]
fn a_size_that_the_layers_do_not_fit_is_an_error() {
    let selection = OnnxSelection { outputs: &[], any_size: true };
    let network = Onnx::load(&WeightsFile::read(fixture("pyramid.onnx")).unwrap(), selection).unwrap();
    for size in [[1, 1], [10, 10], [0, 4]] {
        let outcome = network.run(size, &|_, row| row.fill(0.0));
        assert!(matches!(outcome, Err(Error::Onnx { source: OnnxError::Run { .. }, .. })), "{size:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// The nodes come before the weights in a file, so the damage falls on the graph's structure.
    #[test]
    fn a_damaged_network_never_panics(
        name in prop::sample::select(vec!["mobile.onnx", "pyramid.onnx", "residual.onnx"]),
        position in 0..1000usize,
        byte in prop_oneof![0..5u8, b'0'..=b'9', any::<u8>()],
    ) {
        let mut bytes = std::fs::read(fixture(name)).unwrap();
        bytes[position] = byte;
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let is_handled = matches!(run(file.path()), Ok(_) | Err(Error::Onnx { .. }));
        prop_assert!(is_handled);
    }
}
