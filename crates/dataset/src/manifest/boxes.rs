//! Boxes, in the columns of any usual form.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::headings::{Roles, Vocabulary, key, look_up};
use crate::options::Role;
use crate::table::TableRow;
use crate::text::{is_missing, parse_list};

/// What may stand before the name of a side, as in `bbox_x`.
const PREFIXES: [&str; 11] =
    ["boundingbox", "bbox", "box", "bb", "facialarea", "face", "crop", "roi", "rect", "source", ""];

const SIDES: &Vocabulary = &[
    (Role::X, "x left xmin minx x0 xtl"),
    (Role::Y, "y top ymin miny y0 ytl"),
    (Role::X, "x1"),
    (Role::Y, "y1"),
    (Role::Width, "width w"),
    (Role::Height, "height h"),
    (Role::Right, "right xmax maxx x2 xbr"),
    (Role::Bottom, "bottom ymax maxy y2 ybr"),
    (Role::CentreX, "cx xc xcenter xcentre centerx centrex"),
    (Role::CentreY, "cy yc ycenter ycentre centery centrey"),
    (Role::Xywh, "xywh"),
    (Role::Xyxy, "xyxy"),
];

#[derive(Debug, Clone, Copy)]
enum Form {
    CornerAndSize,
    Corners,
    CentreAndSize,
}

/// Corners come first, since a width and a height beside them are the whole image's.
const FORMS: [(Form, &[Role]); 5] = [
    (Form::Corners, &[Role::X, Role::Y, Role::Right, Role::Bottom]),
    (Form::CornerAndSize, &[Role::X, Role::Y, Role::Width, Role::Height]),
    (Form::CentreAndSize, &[Role::CentreX, Role::CentreY, Role::Width, Role::Height]),
    (Form::CornerAndSize, &[Role::Xywh]),
    (Form::Corners, &[Role::Xyxy]),
];

/// The columns that hold a manifest's boxes.
#[derive(Debug)]
pub(crate) struct BoxColumns {
    form: Form,
    /// Four columns, or one of lists.
    columns: Vec<usize>,
}

/// The prefix and the role of a heading that names part of a box.
pub(crate) fn box_part(heading: &str) -> Option<(&'static str, Role)> {
    let key = key(heading);
    PREFIXES.into_iter().find_map(|prefix| Some((prefix, SIDES[look_up(SIDES, key.strip_prefix(prefix)?)?].0)))
}

/// Whether a heading names a whole box, and not the order of its four numbers.
pub(super) fn is_whole_box(heading: &str) -> bool {
    ["boundingbox", "bbox", "bboxes", "box", "boxes", "facebox", "roi", "rect"].contains(&key(heading).as_str())
}

impl BoxColumns {
    /// Finds the one box among the columns. Two boxes, or parts that make none, are an error if `strict`.
    pub fn find(roles: &Roles<'_>, strict: bool) -> Result<Option<Self>> {
        let is_part = |role: Role| SIDES.iter().any(|side| side.0 == role);
        let stated: Vec<(Role, usize)> = (0..roles.names.len())
            .filter_map(|column| Some((roles.of(column).filter(|&role| is_part(role))?, column)))
            .collect();
        let groups = group_by_prefix(roles);
        // A box that the user began is completed from the headings that have no prefix.
        if let Some(&(_, first)) = stated.first() {
            let unprefixed =
                groups.get("").into_iter().flatten().filter(|part| stated.iter().all(|own| own.0 != part.0));
            let parts: Vec<_> = stated.iter().chain(unprefixed).copied().collect();
            let found = Self::assemble(&stated).or_else(|| Self::assemble(&parts));
            return found.map(Some).ok_or_else(|| incomplete(roles, first));
        }
        let mut boxes: Vec<Self> = groups.values().filter_map(|parts| Self::assemble(parts)).collect();
        if let [first, second, ..] = &boxes[..] {
            let [first, second] = [first, second].map(|found| &roles.names[found.columns[0]]);
            return Err(roles.ambiguous(format!(
                "\"{first}\" and \"{second}\" start two boxes; pass over one with `columns`, as in {second}=ignore"
            )));
        }
        // A width and a height alone give the size of the whole image.
        let stray = groups.values().flatten().find(|part| ![Role::Width, Role::Height].contains(&part.0));
        match stray {
            Some(&(_, column)) if strict && boxes.is_empty() => Err(incomplete(roles, column)),
            _ => Ok(boxes.pop()),
        }
    }

    /// The first form for which each role has exactly one column.
    fn assemble(parts: &[(Role, usize)]) -> Option<Self> {
        let column = |role: &Role| {
            let mut found = parts.iter().filter(|part| part.0 == *role);
            found.next().filter(|_| found.next().is_none()).map(|part| part.1)
        };
        FORMS
            .iter()
            .find_map(|&(form, roles)| Some(Self { form, columns: roles.iter().map(column).collect::<Option<_>>()? }))
    }

    /// A row's box as x, y, width and height, unless its cells are empty.
    pub fn read(&self, row: &TableRow<'_>) -> Result<Option<[f64; 4]>> {
        let mut numbers = Vec::new();
        for &column in self.columns.iter().filter(|&&column| !is_missing(row.row.cell(column))) {
            if self.columns.len() == 1 {
                let list = parse_list(&format!("[{}]", row.row.cell(column).trim_matches(['(', ')'])));
                numbers = list.ok_or_else(|| row.bad_cell(column, "which is not a list of four numbers"))?;
            } else {
                numbers.extend(row.number(Some(column))?);
            }
        }
        let [x, y, width, height] = match (self.form, &numbers[..]) {
            (_, []) => return Ok(None),
            (Form::CornerAndSize, &[x, y, width, height]) => [x, y, width, height],
            (Form::Corners, &[x, y, right, bottom]) => [x, y, right - x, bottom - y],
            (Form::CentreAndSize, &[x, y, width, height]) => [x - width / 2.0, y - height / 2.0, width, height],
            _ => return Err(row.invalid("a box needs all of its four numbers")),
        };
        let in_pixels = width > 1.0 && height > 1.0;
        let in_shares = width > 0.0 && height > 0.0 && [x, y, width, height].iter().all(|value| value.abs() <= 1.0);
        if !(in_pixels || in_shares) || !(x + y + width + height).is_finite() {
            return Err(row.invalid(format!(
                "the box is {width} x {height} at {x}, {y}; its sides must be above 1 pixel, or all four numbers must \
                 be shares of the image, from 0 to 1"
            )));
        }
        Ok(Some([x, y, width, height]))
    }
}

/// The role and column of each part of a box that a heading names, by the heading's prefix.
fn group_by_prefix(roles: &Roles<'_>) -> BTreeMap<&'static str, Vec<(Role, usize)>> {
    let has = |wanted: &str| roles.names.iter().any(|name| key(name) == wanted);
    // With a third, x1 and x2 are features or landmarks.
    let is_series = has("x3");
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for column in roles.unknown() {
        let key = key(&roles.names[column]);
        let Some((prefix, role)) = box_part(&key) else { continue };
        let role = match key.strip_prefix(prefix) {
            _ if is_series && key.ends_with(|last: char| last.is_ascii_digit()) => continue,
            Some("x1") if has(&format!("{prefix}x0")) => Role::Right,
            Some("y1") if has(&format!("{prefix}y0")) => Role::Bottom,
            _ => role,
        };
        groups.entry(prefix).or_default().push((role, column));
    }
    groups
}

fn incomplete(roles: &Roles<'_>, column: usize) -> Error {
    let name = &roles.names[column];
    roles.ambiguous(format!(
        "\"{name}\" looks like part of a box, but the columns do not make one box; name them x, y, width and height, or \
         say what they are with `columns`, as in {name}=x or {name}=ignore"
    ))
}
