use std::assert_matches;
use std::path::{Path, PathBuf};

use crosspose_nn::{Error, Request, Weights, WeightsFile};

use crate::{CHECKSUM, unwatched};

fn write(folder: &Path, name: &str, content: &str) -> PathBuf {
    std::fs::write(folder.join(name), content).unwrap();
    folder.join(name)
}

fn given(paths: &[&Path]) -> Weights {
    Weights { paths: paths.iter().map(|&path| path.into()).collect(), ..Weights::default() }
}

#[test]
fn a_file_serves_only_the_network_whose_checksum_it_has() {
    let folder = tempfile::tempdir().unwrap();
    let moved = write(folder.path(), "moved.onnx", "weights");
    let other = WeightsFile::read(write(folder.path(), "other.onnx", "other")).unwrap();
    let requests = [Request::new(CHECKSUM), Request { remembered: Some(other.path()), ..Request::new(other.sha256()) }];
    let found = given(&[&moved]).find(&requests).unwrap();
    assert_eq!(found.read(requests[0], &unwatched).unwrap().bytes(), b"weights");
    assert_eq!(found.read(requests[1], &unwatched).unwrap().bytes(), b"other");

    assert_matches!(given(&[&moved, other.path()]).find(&requests[..1]), Err(Error::WrongChecksum { .. }));
    assert_matches!(given(&[&folder.path().join("typo")]).find(&requests), Err(Error::Read { .. }));
    assert!(given(&[other.path()]).find(&[]).is_ok());
}

#[test]
fn a_folder_serves_a_renamed_file_and_reports_a_changed_one() {
    let folder = tempfile::tempdir().unwrap();
    let gone = folder.path().join("gone/network.onnx");
    let request = Request { remembered: Some(&gone), ..Request::new(CHECKSUM) };
    let read = || given(&[folder.path()]).read(request, &unwatched);
    assert_matches!(read(), Err(Error::Moved { .. }));
    write(folder.path(), "network.onnx", "changed");
    assert_matches!(read(), Err(Error::WrongChecksum { .. }));
    write(folder.path(), "renamed.onnx", "weights");
    assert_eq!(read().unwrap().bytes(), b"weights");
}

#[test]
fn a_file_that_is_named_for_a_network_must_be_that_network() {
    let folder = tempfile::tempdir().unwrap();
    let right = write(folder.path(), "right.onnx", "weights");
    let wrong = write(folder.path(), "wrong.onnx", "other");
    let request = Request { sha256: CHECKSUM, named: Some(&wrong), remembered: Some(&right) };
    assert_matches!(Weights::default().read(request, &unwatched), Err(Error::WrongChecksum { .. }));
}
