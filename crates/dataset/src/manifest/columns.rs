//! Which columns of a manifest hold what.
//!
//! A column is understood, by its heading or its cells; or it is plainly irrelevant; or it is an error that names it.

use std::path::Path;

use super::boxes::{BoxColumns, box_part, is_whole_box};
use crate::error::{Error, Result};
use crate::headings::{LABELS, Roles, default_role, is_among, key, words};
use crate::media::is_image;
use crate::options::{ReadOptions, Role};
use crate::pose::Pose;
use crate::record::Split;
use crate::table::Table;
use crate::text::is_missing;

/// Words in a heading which suggest that the column holds a role.
const HINTS: [(Role, &str); 4] = [
    (Role::Pose, "pose yaw angle azimuth view viewpoint rotation rot orientation deg degree degrees pan"),
    (Role::Split, "split set subset partition train training test val valid validation holdout probe query gallery"),
    (Role::Camera, "camid"),
    (Role::Fold, "fold kfold"),
];

/// Words in the heading of a column whose cells may look like poses, and are not.
const NOT_POSES: &str = "age year size width height weight price quality score confidence count time frame index \
                         distance roll pitch id note notes comment comments description caption hand eye light lighting";

/// The position of each column that is read.
#[derive(Debug)]
pub(crate) struct Columns {
    pub path: Option<usize>,
    pub identity: Option<usize>,
    pub pose: Option<usize>,
    pub split: Option<usize>,
    pub is_train: Option<usize>,
    pub is_test: Option<usize>,
    pub camera: Option<usize>,
    pub fold: Option<usize>,
    pub landmarks: Option<usize>,
    pub boxes: Option<BoxColumns>,
    /// Why there is no column of identities. Only a job that needs them fails.
    pub identity_advice: Option<String>,
}

impl Columns {
    /// Whether a column assigns the samples to splits.
    pub fn has_splits(&self) -> bool {
        self.split.or(self.is_train).or(self.is_test).is_some()
    }

    pub fn find(table: &Table, options: &ReadOptions) -> Result<Self> {
        let mut roles = Roles::new(&table.file, &table.header.headings, LABELS, options);
        let contents = Content::survey(table, &roles)?;
        infer_roles(&mut roles, &contents, table);
        let strict = default_role(options).is_none();
        let boxes = BoxColumns::find(&roles, strict)?;
        if strict {
            refuse_doubtful(&roles, &contents, table, boxes.is_some())?;
        }
        let path = roles.column(Role::Path)?;
        let identity = match roles.column(Role::Identity) {
            Err(Error::Ambiguous { .. }) if path.is_some() => None,
            found => found?,
        };
        if path.is_none() {
            roles.required(Role::Identity)?;
        }
        Ok(Self {
            path,
            identity,
            pose: roles.column(Role::Pose)?,
            split: roles.column(Role::Split)?,
            is_train: roles.column(Role::IsTrain)?,
            is_test: roles.column(Role::IsTest)?,
            camera: roles.column(Role::Camera)?,
            fold: roles.column(Role::Fold)?,
            landmarks: roles.column(Role::Landmarks)?,
            boxes,
            identity_advice: identity.is_none().then(|| roles.advice_on_missing(Role::Identity)),
        })
    }
}

/// What every cell of a column could be.
#[derive(Debug, Clone, Default)]
struct Content {
    images: bool,
    splits: bool,
    /// Directions, or multiples of 5 degrees.
    poses: bool,
    /// Numbers within ±π, which are radians or the numbers of views.
    small: bool,
    /// The rows' numbers, from 0 or from 1.
    counter: bool,
    /// Whether any two cells differ.
    varies: bool,
}

impl Content {
    /// Looks at every column but those that the user named, or that have the heading of the manual.
    fn survey(table: &Table, roles: &Roles<'_>) -> Result<Vec<Self>> {
        let is_settled = |column: usize| {
            roles.is_stated(column) || is_among(&key(&roles.names[column]), "path identity pose split landmarks")
        };
        let mut contents = vec![Self::default(); roles.names.len()];
        let mut open: Vec<usize> = (0..contents.len()).filter(|&column| !is_settled(column)).collect();
        for &column in &open {
            let small = roles.of(column) == Some(Role::Pose);
            contents[column] = Self { images: true, splits: true, poses: true, small, counter: true, varies: false };
        }
        let mut first = None;
        for (index, row) in table.rows().enumerate() {
            let row = row?.row;
            let first = first.get_or_insert_with(|| row.clone());
            open.retain(|&column| contents[column].add(index, row.cell(column), first.cell(column)));
            if open.is_empty() {
                break;
            }
        }
        Ok(contents)
    }

    /// Takes in the cell of row `index`, and returns whether the column could still be anything.
    fn add(&mut self, index: usize, cell: &str, first: &str) -> bool {
        let angle = if let Pose::Degrees(degrees) = Pose::parse(cell) { Some(degrees) } else { None };
        self.images &= is_image(Path::new(cell));
        self.splits &= Split::from_name(cell).is_some();
        self.poses &= match angle {
            Some(degrees) => degrees % 5.0 == 0.0 && degrees.abs() <= 360.0,
            None => is_missing(cell) || (cell.len() < 20 && Pose::is_direction(cell)),
        };
        self.small &= is_missing(cell) || angle.is_some_and(|angle| angle.abs() < 3.15);
        self.counter &= cell.parse() == Ok(index + usize::from(first == "1"));
        self.varies |= cell != first;
        self.images || self.splits || self.poses || self.small || self.counter
    }
}

/// Gives roles to the columns whose cells show what they are.
fn infer_roles(roles: &mut Roles<'_>, contents: &[Content], table: &Table) {
    for (column, content) in contents.iter().enumerate() {
        let role = roles.of(column);
        let heading = key(&roles.names[column]);
        if content.images && matches!(role, None | Some(Role::Identity)) {
            let is_first = !roles.has(Role::Path);
            roles.infer(column, Some(if is_first { Role::Path } else { Role::Ignore }));
        } else if content.splits && (content.varies || hint(&roles.names[column]) == Some(Role::Split)) {
            if matches!(role, None | Some(Role::Fold)) {
                roles.infer(column, Some(Role::Split));
            }
        } else if content.counter && content.varies && heading == "id" {
            roles.infer(column, Some(Role::Ignore));
        }
    }
    // In a list with no header, a label follows the path. Elsewhere scikit-learn's name for labels stands alone.
    let has_x = roles.names.iter().any(|name| key(name) == "x");
    let is_list = table.header.headings.iter().all(String::is_empty);
    let unknown = roles.unknown();
    let is_label =
        |&column: &usize| if is_list { unknown.len() == 1 } else { !has_x && key(&roles.names[column]) == "y" };
    if let Some(column) = unknown.iter().copied().find(is_label) {
        roles.infer(column, Some(Role::Identity));
    }
}

/// The role that a word of a heading suggests.
pub(crate) fn hint(heading: &str) -> Option<Role> {
    let words = words(heading);
    HINTS.iter().find(|(_, hints)| words.iter().any(|word| is_among(word, hints))).map(|(role, _)| *role)
}

/// Fails on a column that is not understood, if it may hold something that no other column gives.
fn refuse_doubtful(roles: &Roles<'_>, contents: &[Content], table: &Table, has_box: bool) -> Result<()> {
    let is_filled = |role: Role| match role {
        Role::Split => [Role::Split, Role::IsTrain, Role::IsTest].into_iter().any(|role| roles.has(role)),
        Role::Xywh => has_box,
        _ => roles.has(role),
    };
    let is_list = table.header.headings.iter().all(String::is_empty);
    for column in roles.unknown() {
        let (name, content) = (&roles.names[column], &contents[column]);
        if is_list {
            return Err(roles.doubt(column, if roles.has(Role::Identity) { Role::Pose } else { Role::Identity }));
        }
        let could_be_poses = content.poses
            && content.varies
            && box_part(name).is_none()
            && !name.ends_with(|last: char| last.is_ascii_digit())
            && !words(name).iter().any(|word| is_among(word, NOT_POSES));
        let suspected =
            hint(name).or(is_whole_box(name).then_some(Role::Xywh)).or(could_be_poses.then_some(Role::Pose));
        if let Some(role) = suspected.filter(|&role| !is_filled(role)) {
            return Err(roles.doubt(column, role));
        }
    }
    match roles.candidates(Role::Pose)[..] {
        [column] if contents[column].small && contents[column].varies => {
            let name = &roles.names[column];
            Err(roles.ambiguous(format!(
                "every \"{name}\" is within ±π, so it may not be in degrees; convert it, or settle it with `columns`, as \
                 in {name}=pose or {name}=ignore"
            )))
        }
        _ => Ok(()),
    }
}
