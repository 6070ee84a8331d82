//! Results as tables, for a terminal, Markdown or a page.

use std::fmt;

use crate::summary::{FAR_TARGETS, FPIR_TARGETS, Summary};
use crate::text::{escape_html, printable};

/// Cells of text under a header. The first column is set left and the others right.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
pub struct TextTable {
    /// What the table shows.
    pub title: String,
    /// The columns' names.
    pub header: Vec<String>,
    /// Each as long as the header.
    pub rows: Vec<Vec<String>>,
}

impl TextTable {
    /// A table with no rows yet.
    pub fn new(title: impl Into<String>, header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { title: title.into(), header: header.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// As a Markdown table, without its title.
    pub fn markdown(&self) -> String {
        let line = |cells: &Vec<String>| {
            let cells: Vec<String> = cells.iter().map(|cell| cell.replace('<', "&lt;").replace('|', "\\|")).collect();
            format!("| {} |\n", cells.join(" | "))
        };
        let rule = format!("|---|{}\n", "--:|".repeat(self.header.len().saturating_sub(1)));
        line(&self.header) + &rule + &self.rows.iter().map(line).collect::<String>()
    }

    pub(crate) fn html(&self) -> String {
        let line = |tag: &str, cells: &[String]| {
            format!(
                "<tr>{}</tr>\n",
                cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape_html(cell))).collect::<String>()
            )
        };
        let rows: String = self.rows.iter().map(|row| line("td", row)).collect();
        format!("<h2>{}</h2>\n<table>\n{}{rows}</table>\n", escape_html(&self.title), line("th", &self.header))
    }
}

impl fmt::Display for TextTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = || [&self.header].into_iter().chain(&self.rows);
        let width = |column: usize| lines().map(|line| printable(&line[column]).chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.header.len()).map(width).collect();
        if !self.title.is_empty() {
            writeln!(f, "{}", self.title)?;
        }
        for line in lines() {
            for (column, (cell, &width)) in line.iter().map(|cell| printable(cell)).zip(&widths).enumerate() {
                if column == 0 { write!(f, "{cell:width$}")? } else { write!(f, "  {cell:>width$}")? }
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

fn percent(rate: f64) -> String {
    if rate.is_nan() { "-".into() } else { format!("{:.1}", 100.0 * rate) }
}

fn fill(mut table: TextTable, results: &[Summary], cells: impl Fn(&Summary) -> Vec<String>) -> TextTable {
    table.rows = results.iter().map(|result| [vec![result.method.clone()], cells(result)].concat()).collect();
    table
}

/// The tables that these results have figures for: identification, verification, open set, decisions, and rank-1
/// by pose.
pub fn summary_tables(results: &[Summary]) -> Vec<TextTable> {
    let any = |has: fn(&Summary) -> bool| results.iter().any(has);
    [
        any(|result| !result.cmc.is_empty()).then(|| identification(results)),
        any(|result| result.auc.is_some()).then(|| verification(results)),
        any(|result| result.probes_without_mate > 0).then(|| open_set(results)),
        any(|result| result.decisions.is_some()).then(|| decisions(results)),
        results.first().filter(|first| !first.by_pose.is_empty()).map(|first| by_pose(first, results)),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn identification(results: &[Summary]) -> TextTable {
    let header = ["method", "rank-1", "95% interval", "rank-5", "rank-10", "mAP", "fit (s)", "match (s)"];
    let seconds = |time: Option<f64>| time.map_or("-".into(), |time| format!("{time:.3}"));
    fill(TextTable::new("Identification (%)", header), results, |r| {
        let interval = r.rank1_interval.map(percent).join(" to ");
        vec![
            percent(r.rank1),
            interval,
            percent(r.rank5),
            percent(r.rank10),
            percent(r.map),
            seconds(r.fit_seconds),
            seconds(r.match_seconds),
        ]
    })
}

fn verification(results: &[Summary]) -> TextTable {
    let targets = FAR_TARGETS.map(|target| format!("TAR at FAR {}", 100.0 * target));
    let header = ["method", "AUC", "EER"].map(String::from).into_iter().chain(targets);
    fill(TextTable::new("Verification (%, with the FAR reached)", header), results, |result| {
        let points = result.tar_at_far.iter().map(|point| match point.tar.zip(point.far) {
            Some((tar, far)) => format!("{} ({:.3})", percent(tar), 100.0 * far),
            None => "too few impostors".into(),
        });
        [result.auc, result.eer].map(|rate| percent(rate.unwrap_or(f64::NAN))).into_iter().chain(points).collect()
    })
}

fn open_set(results: &[Summary]) -> TextTable {
    let targets = FPIR_TARGETS.map(|target| format!("FNIR at FPIR {}", 100.0 * target));
    let header = ["method", "probes with no mate"].map(String::from).into_iter().chain(targets);
    fill(TextTable::new("Open set (%, with the FPIR reached)", header), results, |result| {
        let points = FPIR_TARGETS.map(|target| match result.fnir_at_fpir.iter().find(|point| point.target == target) {
            Some(point) => format!("{} ({:.2})", percent(point.fnir), 100.0 * point.fpir),
            None => "too few".into(),
        });
        [result.probes_without_mate.to_string()].into_iter().chain(points).collect()
    })
}

fn decisions(results: &[Summary]) -> TextTable {
    let header = ["method", "identities enrolled", "mates named", "named or possible", "strangers named"];
    fill(TextTable::new("Decisions by the model's own rule (%)", header), results, |result| {
        let Some(rates) = result.decisions.as_ref().map(|decisions| decisions.rates) else {
            return vec!["-".into(); 4];
        };
        let shares = [rates.mates_named, rates.mates_named_or_possible, rates.strangers_named.unwrap_or(f64::NAN)];
        [rates.gallery_identities.to_string()].into_iter().chain(shares.map(percent)).collect()
    })
}

fn by_pose(first: &Summary, results: &[Summary]) -> TextTable {
    let header = ["pose", "probes"].into_iter().chain(results.iter().map(|result| result.method.as_str()));
    let mut table = TextTable::new("Rank-1 by probe pose (%)", header);
    for (index, group) in first.by_pose.iter().enumerate() {
        let rates =
            results.iter().map(|result| percent(result.by_pose.get(index).map_or(f64::NAN, |group| group.rank1)));
        table.rows.push([group.pose.clone(), group.probes.to_string()].into_iter().chain(rates).collect());
    }
    table
}
