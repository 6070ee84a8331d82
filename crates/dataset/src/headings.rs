//! From the headings of columns to their roles.

use std::path::Path;

use crate::error::{Error, Result, list};
use crate::names::canonical_name;
use crate::options::{ReadOptions, Role};

/// The usual headings of each role, as keys separated by spaces. Of two entries for a role, the earlier is preferred.
pub(crate) type Vocabulary = [(Role, &'static str)];

/// The headings of a sample's labels.
pub(crate) const LABELS: &Vocabulary = &[
    (Role::Path, "path"),
    (Role::Path, "filepath imagepath imgpath impath fullpath relativepath relpath photopath"),
    (Role::Path, "file filename fname imagefile imgfile imagefilename imagename imgname"),
    (Role::Path, "image img photo picture"),
    (Role::Identity, "identity"),
    (Role::Identity, "identityid personid pid subjectid individualid vehicleid productid itemid objectid animalid"),
    (Role::Identity, "person subject individual product item object"),
    (Role::Identity, "identityname personname subjectname productname"),
    (Role::Identity, "label labelid classid gnd groundtruth"),
    (Role::Identity, "class classname labelname target"),
    (Role::Identity, "name id"),
    (Role::Pose, "pose"),
    (Role::Pose, "yaw yawangle yawdeg yawdegrees poseyaw headyaw azimuth poseangle posedeg"),
    (Role::Pose, "angle angledeg degrees view viewangle viewpoint headpose"),
    (Role::Split, "split"),
    (Role::Split, "subset partition"),
    (Role::IsTrain, "istrain istraining istrainingimage"),
    (Role::IsTest, "istest"),
    (Role::Camera, "camera"),
    (Role::Camera, "cameraid camid cam"),
    (Role::Fold, "fold"),
    (Role::Fold, "foldid kfold cvfold"),
    (Role::Landmarks, "landmarks"),
    (Role::Landmarks, "landmarkspath landmarkpath landmarksfile landmarkfile"),
];

/// A heading in lower case, without spaces, punctuation or the usual units: `Yaw (deg)` and `yaw` have one key.
pub(crate) fn key(heading: &str) -> String {
    let lower = canonical_name(heading).to_lowercase();
    let unit =
        ["(deg)", "(degrees)", "[deg]", "(px)", "(pixels)", "[px]"].iter().find_map(|unit| lower.strip_suffix(unit));
    unit.unwrap_or(&lower).chars().filter(|character| character.is_alphanumeric()).collect()
}

/// The words of a heading in lower case, split at punctuation, digits and inner capitals.
pub(crate) fn words(heading: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower_case = false;
    for character in heading.chars() {
        if character.is_uppercase() && after_lower_case {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphabetic() { character } else { ' ' });
        after_lower_case = character.is_lowercase();
    }
    spaced.to_lowercase().split_whitespace().map(str::to_owned).collect()
}

/// Whether `word` is one of `known`, which are separated by spaces.
pub(crate) fn is_among(word: &str, known: &str) -> bool {
    known.split(' ').any(|known| known == word)
}

/// The position of the entry that knows a heading, in the singular or the plural.
pub(crate) fn look_up(vocabulary: &Vocabulary, heading: &str) -> Option<usize> {
    let key = key(heading);
    let singulars = [("ies", "y"), ("sses", "ss"), ("s", "")]
        .map(|(plural, singular)| key.strip_suffix(plural).map(|stem| format!("{stem}{singular}")));
    let find = |key: &str| vocabulary.iter().position(|(_, known)| is_among(key, known));
    find(&key).or_else(|| singulars.iter().flatten().find_map(|singular| find(singular)))
}

/// The role that the user gave to the column called `name`.
pub(crate) fn stated_role(options: &ReadOptions, name: &str) -> Option<Role> {
    let names_it = |heading: &str| heading != "*" && key(heading) == key(name);
    options.columns.iter().rev().find(|column| names_it(&column.heading)).map(|column| column.role)
}

/// The role that the user gave to every column that is not understood.
pub(crate) fn default_role(options: &ReadOptions) -> Option<Role> {
    options.columns.iter().rev().find(|column| column.heading == "*").map(|column| column.role)
}

/// The roles of one table's columns.
#[derive(Debug)]
pub(crate) struct Roles<'a> {
    file: &'a Path,
    /// Each column's heading, or its number if it has none.
    pub names: Vec<String>,
    /// Each column's role and rank. Of several columns with one role, that of the lowest rank fills it.
    claims: Vec<Option<(Role, usize)>>,
}

impl<'a> Roles<'a> {
    /// Gives each column the role that the user stated, else the one that `vocabulary` knows.
    pub fn new(file: &'a Path, headings: &[String], vocabulary: &Vocabulary, options: &ReadOptions) -> Self {
        let name = |(index, heading): (usize, &String)| match heading.as_str() {
            "" => (index + 1).to_string(),
            _ => heading.clone(),
        };
        let names: Vec<String> = headings.iter().enumerate().map(name).collect();
        let claim = |name: &String| match stated_role(options, name) {
            Some(role) => Some((role, 0)),
            None => look_up(vocabulary, name).map(|entry| (vocabulary[entry].0, entry + 1)),
        };
        Self { file, claims: names.iter().map(claim).collect(), names }
    }

    /// The role that a column has or competes for.
    pub fn of(&self, column: usize) -> Option<Role> {
        self.claims[column].map(|(role, _)| role)
    }

    /// Whether the user stated a column's role.
    pub fn is_stated(&self, column: usize) -> bool {
        matches!(self.claims[column], Some((_, 0)))
    }

    /// Gives a column a role that its content shows, or none.
    pub fn infer(&mut self, column: usize, role: Option<Role>) {
        self.claims[column] = role.map(|role| (role, usize::MAX));
    }

    /// The columns that have no role.
    pub fn unknown(&self) -> Vec<usize> {
        (0..self.claims.len()).filter(|&column| self.claims[column].is_none()).collect()
    }

    /// The columns with the best claim to a role.
    pub fn candidates(&self, role: Role) -> Vec<usize> {
        let best = self.claims.iter().flatten().filter(|claim| claim.0 == role).min_by_key(|claim| claim.1);
        (0..self.claims.len()).filter(|&column| best.is_some() && self.claims[column].as_ref() == best).collect()
    }

    /// Whether any column claims a role.
    pub fn has(&self, role: Role) -> bool {
        self.claims.iter().flatten().any(|claim| claim.0 == role)
    }

    /// The column that fills a role. It is an error if two have an equal claim.
    pub fn column(&self, role: Role) -> Result<Option<usize>> {
        match self.candidates(role)[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            [first, second, ..] if key(&self.names[first]) == key(&self.names[second]) => {
                let name = self.names[first].to_lowercase();
                Err(Error::invalid(self.file, format!("two columns are called \"{name}\"; rename or remove one")))
            }
            [first, second, ..] => {
                let (first, second) = (&self.names[first], &self.names[second]);
                Err(self.ambiguous(format!(
                    "both \"{first}\" and \"{second}\" could be the {role}; choose with `columns`, as in {first}={role}"
                )))
            }
        }
    }

    /// The column that fills a role, or an error that says how to name one.
    pub fn required(&self, role: Role) -> Result<usize> {
        self.column(role)?.ok_or_else(|| self.ambiguous(self.advice_on_missing(role)))
    }

    /// Says that no column has a role, and how to name one.
    pub fn advice_on_missing(&self, role: Role) -> String {
        let example = self.candidates(role).into_iter().chain(self.unknown()).next();
        format!(
            "no one column is known as the {role}, among {}; add a column \"{role}\", or name one with `columns`, as in \
             {}={role}",
            list(&self.names),
            example.map_or("HEADING", |column| &self.names[column]),
        )
    }

    /// The error for a column that is not understood, and may hold `role`.
    pub fn doubt(&self, column: usize, role: Role) -> Error {
        let name = &self.names[column];
        self.ambiguous(format!(
            "the column \"{name}\" is not understood, and may matter; say what it is with `columns`, as in {name}={role} \
             or {name}=ignore"
        ))
    }

    /// An error that the option `columns` can settle.
    pub fn ambiguous(&self, problem: String) -> Error {
        Error::ambiguous(self.file, "columns", problem)
    }
}
