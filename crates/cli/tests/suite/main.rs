//! The command line, run as its users run it.

mod bad_input;
mod decisions;
mod evaluation;
mod faces;
#[cfg(unix)]
mod faults;
mod formats;
mod inputs;
mod learning;
mod parts;
mod protocols;
mod real_data;
#[cfg(unix)]
mod servers;
#[cfg(unix)]
mod stores;
mod workflow;

use std::path::PathBuf;
use std::process::{Command, Output};

use crosspose::dataset::render::{Head, Light, Shot};
use serde_json::Value;

/// A folder to run commands in.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `photos/<identity>/<pose>/<shot>.png` of 16 heads, and `set.csv`, in which the first 10 train.
    fn with_photos() -> Self {
        let (desk, mut manifest) = (Self::new(), "path,identity,pose,split\n".to_owned());
        for (who, yaw, shot) in (0..16 * 6).map(|index| (index / 6, (index / 2 % 3) as f32 * 40.0 - 40.0, index % 2)) {
            let path = format!("photos/p{who:02}/{yaw}/{shot}.png");
            std::fs::create_dir_all(desk.path(&path).parent().unwrap()).unwrap();
            Shot { yaw, light: Light::new(who * 200 + (yaw + 40.0) as u64 + shot), side: 32 }
                .colour(&Head::new(who))
                .save(desk.path(&path))
                .unwrap();
            let split = if who < 10 {
                "train"
            } else if (yaw, shot) == (0.0, 0) {
                "gallery"
            } else {
                "probe"
            };
            manifest += &format!("{path},p{who:02},{yaw},{split}\n");
        }
        desk.write("set.csv", manifest);
        desk
    }

    /// Writes `NAME.csv` and `NAME.npy`, and returns them as arguments. A row's vector depends on its number alone, and
    /// has few distinct values, so that there are ties. Its identity is `id<number / 3>`.
    fn vectors(&self, name: &str, rows: std::ops::Range<usize>) -> String {
        let value = |row: usize, j: usize| (((row / 3 * 31 + j * j * 17).pow(2) + row % 3 * j) % 1009 % 5) as f32 + 0.1;
        let lines: String = rows.clone().map(|row| format!("id{},{}\n", row / 3, row % 3 * 30)).collect();
        self.write(&format!("{name}.csv"), format!("identity,pose\n{lines}"));
        let (values, mut array) =
            (rows.flat_map(|row| (0..12).map(move |j| value(row, j))).collect::<Vec<_>>(), Vec::new());
        crosspose::dataset::write_npy(&values, 12, &mut array).unwrap();
        self.write(&format!("{name}.npy"), array);
        format!("{name}.csv --vectors {name}.npy")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_crosspose"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        // No test downloads weights unless it asks to.
        command.env("HF_HUB_OFFLINE", "1").env("HF_HUB_CACHE", self.path("no-cache")).env_remove("CROSSPOSE_WEIGHTS");
        command
    }

    fn output(&self, line: &str) -> (bool, String, String) {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        (status.success(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
    }

    /// What a command prints, which must succeed with nothing on stderr.
    #[track_caller]
    fn run(&self, line: &str) -> String {
        let (success, stdout, stderr) = self.output(line);
        assert!(success && stderr.is_empty(), "{line}: {stderr}");
        stdout
    }

    #[track_caller]
    fn json(&self, line: &str) -> Vec<Value> {
        self.run(&format!("{line} --json")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The first method's rank-1.
    #[track_caller]
    fn rank1(&self, arguments: &str) -> f64 {
        self.json(&format!("evaluate {arguments}"))[0]["results"][0]["rank1"].as_f64().unwrap()
    }

    /// The same through train, enroll and identify, given `input`, which starts with a manifest that has splits.
    #[track_caller]
    fn rank1_step_by_step(&self, input: &str, features: &str, method: &str) -> f64 {
        assert!(
            self.output(&format!("train {input} {features} --method {method} --closed-set -o {method}.model")).0,
            "{method}"
        );
        self.run(&format!("enroll {method}.gallery {input} --model {method}.model"));
        let answers = self.json(&format!("identify {method}.gallery {input}"));
        let manifest = self.text(input.split(' ').next().unwrap());
        let probes: Vec<Vec<&str>> =
            manifest.lines().filter(|line| line.ends_with("probe")).map(|line| line.split(',').collect()).collect();
        assert!(answers.iter().map(|answer| &answer["probe"]).eq(probes.iter().map(|cells| cells[0])));
        answers.iter().zip(&probes).filter(|(answer, cells)| answer["matches"][0]["identity"] == cells[1]).count()
            as f64
            / probes.len() as f64
    }

    /// A command must fail, print no result, and say each of `expected`.
    #[track_caller]
    fn fails(&self, line: &str, expected: &[&str]) {
        let (success, stdout, stderr) = self.output(line);
        assert!(!success && stdout.is_empty() && !stderr.contains("panicked"), "{line}: {stdout}{stderr}");
        assert!(expected.iter().all(|part| stderr.contains(part)), "{line}: \"{stderr}\" does not say {expected:?}");
    }
}
