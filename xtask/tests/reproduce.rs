//! `cargo xtask reproduce` with no real data. Downloads only ever go to a server on this machine.

use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use crosspose::dataset::render::{Head, Light, Shot};

fn reproduce(out: &Path, url: &str, arguments: &[&str]) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    let output = command.args(["reproduce", "--coil20-url", url, "--out"]).arg(out).args(arguments).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// Answers one request with `body`, and then stops listening.
fn serve_once(body: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/coil-20-proc.zip", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len())
            .and_then(|()| stream.write_all(&body))
            .unwrap();
    });
    url
}

fn read(file: &Path) -> String {
    std::fs::read_to_string(file).unwrap()
}

#[test]
fn coil20_is_downloaded_once_and_the_check_notices_other_figures() {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (object, view) in (0..3 * 72).map(|index| (1 + index / 72, index % 72)) {
        let mut png = Cursor::new(Vec::new());
        Shot { yaw: 5.0 * view as f32, light: Light::new(0), side: 32 }
            .colour(&Head::new(object))
            .write_to(&mut png, image::ImageFormat::Png)
            .unwrap();
        archive
            .start_file(format!("coil-20-proc/obj{object}__{view}.png"), zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(png.get_ref()).unwrap();
    }
    let (out, url) = (tempfile::tempdir().unwrap(), serve_once(archive.finish().unwrap().into_inner()));
    let (success, printed) = reproduce(out.path(), &url, &["--only", "adpr-table3"]);
    let page = read(&out.path().join("results.md"));
    assert!(success && page.contains("| ADPR | 83.0 | ") && !page.contains("To run"), "{printed}");

    // These heads are not COIL-20, so their figures are not the published ones.
    let (success, printed) = reproduce(out.path(), &url, &["--only", "adpr-table3", "--check"]);
    assert!(!success && printed.contains("but measured") && !printed.contains("downloading"), "{printed}");
}

#[test]
fn with_no_data_it_says_what_to_supply_and_runs_every_protocol_on_stand_ins() {
    let out = tempfile::tempdir().unwrap();
    let (success, printed) = reproduce(out.path(), &serve_once(b"a login page".to_vec()), &[]);
    assert!(success && !out.path().join("coil20").exists(), "{printed}");
    let page = read(&out.path().join("results.md"));
    for expected in ["no whole zip file", "`DIR/multipie`", "`DIR/scface`", "`DIR/rgbd-dataset`", "| ADPR | 83.0 |\n"] {
        assert!(page.contains(expected), "{expected}");
    }

    let page = read(&out.path().join("rendered/results.md"));
    assert!(!page.contains("To run") && !page.contains(", paper") && !page.contains(", measured"), "{page}");
    assert_eq!(
        (page.matches("\n## ").count(), std::fs::read_dir(out.path().join("rendered/figures")).unwrap().count()),
        (9, 5)
    );
    let results: serde_json::Value = serde_json::from_str(&read(&out.path().join("rendered/results.json"))).unwrap();
    for section in results["sections"].as_array().unwrap() {
        let rates =
            section["grids"][0]["rows"].as_array().unwrap().iter().flat_map(|row| row["ours"].as_array().unwrap());
        let rates: Vec<f64> = rates.map(|rate| rate.as_f64().unwrap()).collect();
        // Chance is an eighth at most.
        assert!(rates.iter().sum::<f64>() / rates.len() as f64 > 25.0, "{}: {rates:?}", section["name"]);
    }
}
