//! The folder and the Python that the peers run in.

use std::ffi::OsStr;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use crosspose::core::Rows;
use crosspose::dataset::{Listing, ReadOptions, VectorFile, write_npy};

const PACKAGES: &str =
    "numpy scikit-learn faiss-cpu pillow opencv-python-headless torch transformers timm onnxruntime onnxscript";

/// How long a job is repeated for, as in peers.py.
pub const BUDGET_SECONDS: f64 = 2.0;

pub struct Scratch {
    folder: tempfile::TempDir,
    python: PathBuf,
    /// The command line, built beside this program.
    crosspose: PathBuf,
    /// The folder of real data.
    pub data: PathBuf,
    pub london: Listing,
}

fn finish(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::piped()).output().with_context(|| format!("{command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

impl Scratch {
    pub fn new(python: Option<PathBuf>, data: &Path) -> Result<Self> {
        let (home, london) = (
            crate::workspace().join("target/peers"),
            Listing::open(&[std::path::absolute(data)?.join("london/manifest.csv")])?,
        );
        let own = home.join("bin/python");
        if python.is_none() {
            eprintln!("installing {PACKAGES} in {}", home.display());
            finish(Command::new("python3").args(["-m", "venv"]).arg(&home))?;
            finish(Command::new(&own).args(["-m", "pip", "install"]).args(PACKAGES.split(' ')))?;
        }
        finish(Command::new(env!("CARGO")).args(["build", "--release"]).current_dir(crate::workspace()))?;
        let (python, crosspose) =
            (std::path::absolute(python.unwrap_or(own))?, std::env::current_exe()?.with_file_name("crosspose"));
        let data = std::path::absolute(data)?;
        Ok(Self { folder: tempfile::tempdir_in(crosspose.with_file_name(""))?, python, crosspose, data, london })
    }

    /// Builds this checkout's Python package, and installs it beside the peers.
    pub fn install_package(&self) -> Result<()> {
        eprintln!("installing crosspose for {}", self.python.display());
        finish(Command::new(&self.python).args(["-m", "pip", "install"]).arg(crate::workspace())).map(drop)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn save(&self, name: &str, rows: Rows<'_>) -> Result<()> {
        Ok(write_npy(rows.values(), rows.width(), BufWriter::new(std::fs::File::create(self.path(name))?))?)
    }

    /// Names the image files that the next cases read.
    pub fn list_files(&self, files: &[PathBuf]) -> Result<()> {
        let lines: String = files.iter().map(|file| format!("{}\n", file.display())).collect();
        Ok(std::fs::write(self.path("files.txt"), lines)?)
    }

    fn script(&self) -> PathBuf {
        crate::workspace().join("xtask/python/peers.py")
    }

    /// The numbers on the last line that a case of peers.py prints.
    fn case(&self, arguments: &[&OsStr]) -> Result<Vec<f64>> {
        let mut command = Command::new(&self.python);
        command.arg("-B").arg(self.script()).args(arguments).current_dir(&self.folder);
        // faiss's OpenBLAS does not recognise newer processors, and would pick a slow kernel.
        let kernel = if crate::machine::has("avx512f") {
            Some("SkylakeX")
        } else {
            crate::machine::has("avx2").then_some("Haswell")
        };
        let printed =
            finish(command.env_remove("OPENBLAS_L2_SIZE").envs(kernel.map(|kernel| ("OPENBLAS_CORETYPE", kernel))))?;
        Ok(printed.lines().last().unwrap_or_default().split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
    }

    /// A peer's best time in seconds, or 0 if its case only prepares something.
    pub fn peer(&self, case: &str) -> Result<f64> {
        Ok(self.case(&case.split(' ').map(OsStr::new).collect::<Vec<_>>())?.first().copied().unwrap_or(0.0))
    }

    /// The time of a whole process that runs a case.
    pub fn peer_process(&self, case: &str) -> Result<f64> {
        Ok(self.case(&[
            "process".as_ref(),
            self.python.as_ref(),
            "-B".as_ref(),
            self.script().as_ref(),
            case.as_ref(),
        ])?[0])
    }

    /// A command line's time in seconds and peak memory in MB. It may write `scratch.gallery`, which starts absent.
    pub fn command(&self, line: &str) -> Result<(f64, f64)> {
        self.measure("process", line)
    }

    /// The time and peak memory of one run of a command line that changes its own input.
    pub fn command_once(&self, line: &str) -> Result<(f64, f64)> {
        self.measure("process_once", line)
    }

    fn measure(&self, case: &str, line: &str) -> Result<(f64, f64)> {
        let arguments: Vec<&OsStr> =
            [case.as_ref(), self.crosspose.as_os_str()].into_iter().chain(line.split(' ').map(OsStr::new)).collect();
        self.case(&arguments).map(|numbers| (numbers[0], numbers[1]))
    }

    /// Runs a command line once, untimed.
    pub fn prepare(&self, line: &str) -> Result<()> {
        finish(Command::new(&self.crosspose).args(line.split(' ')).current_dir(&self.folder)).map(drop)
    }

    fn answer(&self, rows: usize) -> Result<Vec<f32>> {
        Ok(VectorFile::read(&self.path("answer.npy"), rows, &ReadOptions::default())?.values)
    }

    /// Fails unless the peer's last answer is within `tolerance` of ours, relative to our largest value.
    pub fn require_close(&self, ours: Rows<'_>, tolerance: f32) -> Result<()> {
        let (theirs, scale) =
            (self.answer(ours.len())?, ours.values().iter().fold(0.0f32, |scale, value| scale.max(value.abs())));
        let apart = ours.values().iter().zip(&theirs).fold(0.0f32, |apart, (a, b)| apart.max((a - b).abs())) / scale;
        ensure!(theirs.len() == ours.values().len() && apart <= tolerance, "the answers differ by {apart}");
        Ok(())
    }

    /// Fails unless every row of the peer's last answer has at least this cosine with ours.
    pub fn require_aligned(&self, ours: Rows<'_>, least: f32) -> Result<()> {
        let (theirs, dot) =
            (self.answer(ours.len())?, |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>());
        let cosines =
            ours.iter().zip(theirs.chunks(ours.width())).map(|(a, b)| dot(a, b) / (dot(a, a) * dot(b, b)).sqrt());
        // A flat patch has no direction, and gives NaN on both sides.
        let worst = cosines.fold(f32::NAN, f32::min);
        eprintln!("least cosine {worst}");
        ensure!(theirs.len() == ours.values().len() && worst >= least, "the answers have a cosine of only {worst}");
        Ok(())
    }
}
