//! Labels from the ends of paths, by a pattern such as `{identity}_#`.

use std::path::Path;

use regex_lite::Regex;

use crate::error::{Error, Result};
use crate::names::canonical_name;
use crate::paths::without_extension;
use crate::pose::Pose;
use crate::record::Record;

const FIELDS: [&str; 5] = ["identity", "pose", "split", "camera", "fold"];

/// A pattern, read in the two ways that show whether it is ambiguous for a path.
#[derive(Debug)]
pub(crate) struct PathPattern {
    /// Each field takes as little text as it can.
    lazy: Regex,
    /// Each field takes as much text as it can. A pattern with `**` has only the lazy reading.
    greedy: Option<Regex>,
}

impl PathPattern {
    /// Compiles `pattern`. An error names `input`, which it was meant for.
    pub fn new(pattern: &str, input: &Path) -> Result<Self> {
        let invalid = || {
            let problem = format!(
                "`path_pattern` is \"{pattern}\"; it needs fields, each at most once, among {{{}}}",
                FIELDS.join("}, {")
            );
            Error::ambiguous(input, "path_pattern", problem)
        };
        let portable = canonical_name(pattern).replace('\\', "/");
        let bare = without_extension(&portable);
        let compile = |field: &str| Regex::new(&translate(bare, field)?).ok().filter(|regex| regex.captures_len() > 1);
        Ok(Self {
            lazy: compile("[^/]+?").ok_or_else(invalid)?,
            greedy: compile("[^/]+").filter(|_| !bare.contains("**")),
        })
    }

    /// Sets the labels of `record` that the pattern has fields for.
    pub fn apply(&self, record: &mut Record) -> Result<()> {
        let Some(file) = record.path.clone() else { return Ok(()) };
        let portable = canonical_name(&file.to_string_lossy()).replace('\\', "/");
        let read = |regex: &Regex| {
            let found = regex.captures(without_extension(&portable))?;
            Some(FIELDS.map(|field| found.name(field).map(|text| text.as_str().to_owned())))
        };
        let doubt = |problem: String| Error::ambiguous(&file, "path_pattern", problem);
        let fields = read(&self.lazy).ok_or_else(|| doubt("this path does not end as `path_pattern` says".into()))?;
        let others = self.greedy.as_ref().and_then(read).unwrap_or_else(|| fields.clone());
        if let Some((Some(short), Some(long))) = fields.iter().zip(&others).find(|(own, other)| own != other) {
            return Err(doubt(format!(
                "`path_pattern` could give \"{short}\" or \"{long}\"; write # for digits, spell out more of the name, or \
                 write ** for text that takes all it can"
            )));
        }
        let [identity, pose, split, camera, fold] = fields;
        let split = split.map(|name| name.parse()).transpose().map_err(doubt)?;
        record.identity = identity.or(record.identity.take());
        record.pose = pose.map(|pose| Pose::parse(&pose)).or(record.pose.take());
        record.split = split.or(record.split);
        record.camera = camera.map(Box::from).or(record.camera.take());
        record.fold = fold.map(Box::from).or(record.fold.take());
        Ok(())
    }
}

/// The regular expression for a pattern, with `field` as the expression of each field. None if a field is unknown.
fn translate(pattern: &str, field: &str) -> Option<String> {
    let mut regex = String::from("(?:^|/)");
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        regex += &match character {
            '{' => {
                let name: String = characters.by_ref().take_while(|&inner| inner != '}').collect();
                FIELDS.contains(&name.as_str()).then(|| format!("(?P<{name}>{field})"))?
            }
            '*' => "[^/]*".into(),
            '#' => r"\d+".into(),
            literal => regex_lite::escape(&literal.to_string()),
        };
    }
    Some(regex + "$")
}
