//! Other systems' scores, in the forms that Idiap's bob reads and as tables with usual headings.

use std::collections::HashMap;
use std::path::Path;

use crate::error::{Error, Result};
use crate::headings::{Roles, Vocabulary, look_up, stated_role};
use crate::options::{ReadOptions, Role, ScoreKind};
use crate::table::{DELIMITERS, Header, LEADING_ROWS, Row, Table, TableRow, read_table_text, rows};
use crate::text::{is_column_numbers, is_missing, parse_number, parse_truth};

const HEADINGS: &Vocabulary = &[
    (Role::Probe, "probetemplateid"),
    (Role::Probe, "probekey"),
    (Role::Probe, "probereferenceid testlabel probe probepath query querypath"),
    (Role::ProbeIdentity, "probesubjectid probeidentity probesubject probelabel realid trueid queryidentity"),
    (Role::ReferenceIdentity, "biorefsubjectid referencesubjectid referenceidentity claimedid"),
    (Role::ReferenceIdentity, "galleryidentity gallerysubjectid gallerylabel"),
    (Role::Score, "score"),
    (Role::Score, "similarity sim cosine cosinesimilarity yscore"),
    (Role::Distance, "distance dist cosinedistance euclideandistance l2"),
    (Role::Same, "same issame genuine isgenuine mated ytrue"),
    (Role::Same, "label match ismatch target class"),
];

/// Scores whose area under the ROC curve is below this most likely run the other way.
const LEAST_LIKELY_AUC: f64 = 0.4;

/// One scored comparison.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Comparison {
    /// Whether both sides show one identity.
    pub genuine: bool,
    /// The distance, or the negated similarity. It is finite.
    pub distance: f32,
    /// Who was compared, if the file says.
    pub search: Option<Search>,
}

/// The two sides of a [`Comparison`]. Probes and identities are each numbered from 0 in order of appearance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Search {
    /// The probe. In a file that does not name probes, each comparison has its own.
    pub probe: usize,
    /// The probe's true identity.
    pub probe_identity: usize,
    /// The enrolled identity.
    pub reference_identity: usize,
}

/// The content of a score file.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ScoreFile {
    /// The comparisons that have a score, in the file's order.
    pub comparisons: Vec<Comparison>,
    /// The number of others, whose score is NaN: the failures to acquire.
    pub failures: usize,
}

impl ScoreFile {
    /// Reads a table with a header, or one of bob's forms without:
    ///
    /// | Columns | Content |
    /// |---|---|
    /// | 2 | 1 for genuine or -1 for an impostor, score |
    /// | 4 | claimed identity, true identity, probe, score |
    /// | 5 | claimed identity, model, true identity, probe, score |
    pub fn read(file: &Path, options: &ReadOptions) -> Result<Self> {
        let is_known = |heading: &str| look_up(HEADINGS, heading).is_some() || stated_role(options, heading).is_some();
        let text = read_table_text(file, options, |text| !text.trim().is_empty())?;
        let header =
            Header::find(&text, 2, is_known).or_else(|| header_by_position(&text, options)).ok_or_else(|| {
                Error::invalid(
                    file,
                    "there are no scores; a line must be 1 or -1 and then a score, or have bob's four columns",
                )
            })?;
        let table = Table::new(file, text, header);
        let roles = Roles::new(file, &table.header.headings, HEADINGS, options);
        let (column, kind) = match (roles.column(Role::Score)?, roles.column(Role::Distance)?) {
            (None, Some(distance)) => (distance, ScoreKind::Distances),
            (Some(score), Some(distance)) if !roles.is_stated(score) && roles.is_stated(distance) => {
                (distance, ScoreKind::Distances)
            }
            _ => (roles.required(Role::Score)?, ScoreKind::Similarities),
        };
        let kind = options.scores_are.unwrap_or(kind);
        let scores = Self::from_table(&table, &roles, column, kind)?;
        match scores.area_under_curve() {
            Some(area) if area < LEAST_LIKELY_AUC && options.scores_are.is_none() => {
                let (read_as, other) = if kind == ScoreKind::Distances {
                    ("distances", "similarities")
                } else {
                    ("similarities", "distances")
                };
                let problem = format!(
                    "as {read_as} these scores have an AUC of {:.1}, far below chance, so they look like {other}; say \
                     which they are with `scores_are` {other}",
                    100.0 * area
                );
                Err(Error::ambiguous(file, "scores_are", problem))
            }
            _ => Ok(scores),
        }
    }

    fn from_table(table: &Table, roles: &Roles<'_>, score: usize, kind: ScoreKind) -> Result<Self> {
        let is_named = roles.has(Role::ProbeIdentity) || roles.has(Role::ReferenceIdentity);
        let mut numbering = is_named.then(|| Numbering::new(roles)).transpose()?;
        let same = (!is_named).then(|| roles.required(Role::Same)).transpose()?;
        let sign = if kind == ScoreKind::Distances { 1.0 } else { -1.0 };
        let mut scores = Self::default();
        for row in table.rows() {
            let row = row?;
            let cell = row.row.cell(score);
            if row.row.cell(0).starts_with('#') && (same.is_some() || parse_number(cell).is_none()) {
                continue;
            }
            // A table's NaN is often saved as an empty cell, but a line that is cut short has no cell at all.
            if is_missing(cell.trim_start_matches('-')) && score < row.row.len() {
                // A row of units or totals is no comparison.
                let label = same.map_or_else(|| roles.required(Role::ReferenceIdentity), Ok)?;
                scores.failures += usize::from(!row.row.cell(label).is_empty());
                continue;
            }
            let distance = row.number(Some(score))?.map(|value| sign * value as f32).filter(|value| value.is_finite());
            let distance = distance.ok_or_else(|| row.bad_cell(score, "which is not a finite score"))?;
            let search = numbering.as_mut().map(|numbering| numbering.search(&row)).transpose()?;
            let genuine = match same {
                Some(same) => row.truth(same)?,
                None => search.is_some_and(|search| search.probe_identity == search.reference_identity),
            };
            scores.comparisons.push(Comparison { genuine, distance, search });
        }
        Ok(scores)
    }

    /// The chance that a genuine comparison is nearer than an impostor's, with ties counted half.
    fn area_under_curve(&self) -> Option<f64> {
        let impostors = self.comparisons.iter().filter(|comparison| !comparison.genuine);
        let mut impostors: Vec<f32> = impostors.map(|comparison| comparison.distance).collect();
        impostors.sort_unstable_by(f32::total_cmp);
        let mut losses = 0.0;
        for Comparison { distance, .. } in self.comparisons.iter().filter(|comparison| comparison.genuine) {
            let nearer = impostors.partition_point(|impostor| impostor < distance);
            let no_farther = impostors.partition_point(|impostor| impostor <= distance);
            losses += (nearer + no_farther) as f64 / 2.0;
        }
        let pairs = impostors.len() as f64 * (self.comparisons.len() - impostors.len()) as f64;
        (pairs > 0.0).then(|| 1.0 - losses / pairs)
    }
}

/// Numbers the probes and identities of a table that names them.
struct Numbering {
    probe_column: Option<usize>,
    /// Those of the probe's identity and of the enrolled one.
    identity_columns: [usize; 2],
    identities: HashMap<String, usize>,
    probes: HashMap<(usize, String), usize>,
}

impl Numbering {
    fn new(roles: &Roles<'_>) -> Result<Self> {
        Ok(Self {
            probe_column: roles.column(Role::Probe)?,
            identity_columns: [roles.required(Role::ProbeIdentity)?, roles.required(Role::ReferenceIdentity)?],
            identities: HashMap::new(),
            probes: HashMap::new(),
        })
    }

    fn search(&mut self, row: &TableRow<'_>) -> Result<Search> {
        let [probe_identity, reference_identity] = self.identity_columns.map(|column| -> Result<usize> {
            let name = row.identity(Some(column))?.ok_or_else(|| row.bad_cell(column, "and must be filled in"))?;
            let next = self.identities.len();
            Ok(*self.identities.entry(name).or_insert(next))
        });
        let (probe_identity, reference_identity) = (probe_identity?, reference_identity?);
        let name = row.text(self.probe_column)?.map_or_else(|| row.row.number.to_string(), str::to_owned);
        let next = self.probes.len();
        let probe = *self.probes.entry((probe_identity, name)).or_insert(next);
        Ok(Search { probe, probe_identity, reference_identity })
    }
}

/// The header of a table whose headings are not known: bob's, by the number of columns, if it has none of its own.
fn header_by_position(text: &str, options: &ReadOptions) -> Option<Header> {
    let is_comparison = |row: &Row| {
        let is_scored = row.len() > 1 && parse_number(row.cell(row.filled_len() - 1)).is_some();
        is_scored
            && !row.cell(0).starts_with('#')
            && (row.filled_len() > 2 || parse_number(row.cell(0)).is_some() || parse_truth(row.cell(0)).is_some())
    };
    // The delimiter under which the most leading rows are comparisons. A comma may be decimal, so it comes last.
    let leading = |delimiter: u8| rows(text, delimiter).take(LEADING_ROWS).collect::<Vec<Row>>();
    let delimiters = DELIMITERS[..1].iter().chain(b" ").chain(&DELIMITERS[1..]).copied();
    let count = |delimiter: &u8| {
        let is_clean = |row: &&Row| is_comparison(row) && !row.cells().any(|cell| cell.ends_with([',', ';']));
        leading(*delimiter).iter().filter(is_clean).count()
    };
    let delimiter = delimiters.max_by_key(count)?;
    let leading = leading(delimiter);
    let width = leading.iter().rfind(|row| is_comparison(row))?.filled_len();
    // A row that starts with a label is data, even if it is damaged.
    let starts_data = |row: &Row| {
        (is_comparison(row) && row.filled_len() == width)
            || (width == 2 && row.len() == 2 && matches!(row.cell(0), "1" | "0" | "-1"))
    };
    let mut first = leading.iter().position(starts_data)?;
    let is_numbering = is_column_numbers(&leading[first].cells().collect::<Vec<_>>());
    if is_numbering && delimiter != b' ' && first + 1 < leading.len() {
        first += 1;
    }
    let above = leading[..first].last().filter(|above| above.filled_len() == width && !is_comparison(above));
    if let Some(above) = above.filter(|above| delimiter != b' ' && !above.cell(0).starts_with('#')) {
        return Some(Header::from_row(above, delimiter));
    }
    let is_stated = (1..=width).any(|column| stated_role(options, &column.to_string()).is_some());
    let headings: &[&str] = match width {
        _ if is_stated => &[],
        2 => &["label", "score"],
        4 => &["claimed_id", "real_id", "test_label", "score"],
        5 => &["claimed_id", "model_label", "real_id", "test_label", "score"],
        _ => &[],
    };
    let mut header = Header::absent(&leading[first], delimiter);
    for (heading, known) in header.headings.iter_mut().zip(headings) {
        *heading = (*known).into();
    }
    Some(header)
}
