//! Results as tables for a paper, in LaTeX or Markdown: a row for each method, with the best of each column in bold.

use crate::summary::{FAR_TARGETS, FPIR_TARGETS, Summary};
use crate::table::{MISSING, TextTable, accuracy_text, interval_text, p_value_text, percent};
use crate::text::{escape_latex, escape_markdown, printable};

/// A table with more poses than this would not fit across a page.
const MAX_POSE_COLUMNS: usize = 13;

#[derive(Clone, Copy)]
enum Better {
    Higher,
    Lower,
}

struct Cell {
    text: String,
    is_best: bool,
}

struct Column {
    heading: String,
    /// One for each method.
    cells: Vec<Cell>,
}

impl Column {
    fn of_text(heading: &str, results: &[Summary], text: impl Fn(&Summary) -> String) -> Self {
        let cells = results.iter().map(|result| Cell { text: text(result), is_best: false }).collect();
        Self { heading: heading.into(), cells }
    }

    fn of_rates(heading: &str, results: &[Summary], better: Better, rate: impl Fn(&Summary) -> Option<f64>) -> Self {
        Self::of_text(heading, results, |result| percent(rate(result))).with_best(results, better, rate)
    }

    /// Marks the methods whose rate is the best one, once both are rounded.
    fn with_best(mut self, results: &[Summary], better: Better, rate: impl Fn(&Summary) -> Option<f64>) -> Self {
        let choose = match better {
            Better::Higher => f64::max,
            Better::Lower => f64::min,
        };
        let best = percent(results.iter().filter_map(&rate).reduce(choose));
        for (cell, result) in self.cells.iter_mut().zip(results) {
            cell.is_best = percent(rate(result)) == best;
        }
        self
    }
}

struct Table {
    caption: String,
    columns: Vec<Column>,
}

impl Table {
    /// The methods' names, and those of `columns` that have any figure.
    fn new(caption: String, results: &[Summary], mut columns: Vec<Column>) -> Self {
        columns.retain(|column| column.cells.iter().any(|cell| cell.text != MISSING));
        columns.insert(0, Column::of_text("Method", results, |result| result.method.clone()));
        Self { caption, columns }
    }

    /// The table in a markup language, given how that escapes text and sets it in bold.
    fn marked_up(&self, escape: fn(&str) -> String, bold: fn(&str) -> String) -> TextTable {
        let mut table =
            TextTable::new(escape(&self.caption), self.columns.iter().map(|column| escape(&column.heading)));
        let show = |cell: &Cell| if cell.is_best { bold(&escape(&cell.text)) } else { escape(&cell.text) };
        for method in 0..self.columns[0].cells.len() {
            table.rows.push(self.columns.iter().map(|column| show(&column.cells[method])).collect());
        }
        table
    }

    fn latex(&self) -> String {
        let TextTable { title, header, rows } = self.marked_up(escape_latex, |text| format!("\\textbf{{{text}}}"));
        let line = |cells: &Vec<String>| format!("    {} \\\\\n", cells.join(" & "));
        [
            "\\begin{table}\n  \\centering\n  \\small\n".into(),
            format!("  \\caption{{{title}}}\n"),
            format!("  \\begin{{tabular}}{{l{}}}\n    \\toprule\n", "r".repeat(header.len() - 1)),
            line(&header),
            "    \\midrule\n".into(),
            rows.iter().map(line).collect(),
            "    \\bottomrule\n  \\end{tabular}\n\\end{table}\n".into(),
        ]
        .concat()
    }

    fn markdown(&self) -> String {
        let table = self.marked_up(escape_markdown, |text| format!("**{text}**"));
        format!("{}\n\n{}", table.title, table.markdown())
    }
}

fn main_table(results: &[Summary]) -> Table {
    use Better::{Higher, Lower};
    let accuracy = |result: &Summary| Some(result.pairs.as_ref()?.accuracy);
    let mut columns = vec![
        Column::of_text("Accuracy", results, accuracy_text).with_best(results, Higher, accuracy),
        Column::of_rates("Rank-1", results, Higher, |result| Some(result.rank1)),
        Column::of_text("95% CI", results, |result| interval_text(result, "–")),
        Column::of_text("p", results, p_value_text),
        Column::of_rates("Rank-5", results, Higher, |result| Some(result.rank5)),
        Column::of_rates("mAP", results, Higher, |result| Some(result.map)),
        Column::of_rates("EER", results, Lower, |result| result.eer),
    ];
    let mut caption = "Results in percent. The best of each column is in bold.".to_owned();
    if results.iter().any(|result| result.pairs.is_some()) {
        caption += " Accuracy is the mean and the standard deviation over folds.";
    }
    if results.iter().all(|result| result.cmc.is_empty()) {
        columns.push(Column::of_rates("AUC", results, Higher, |result| result.auc));
        for (index, far) in FAR_TARGETS.into_iter().enumerate() {
            let tar = |result: &Summary| result.tar_at_far.get(index)?.tar;
            columns.push(Column::of_rates(&format!("TAR@{}%", 100.0 * far), results, Higher, tar));
        }
    }
    // The strictest rate that can be measured stands for the open set.
    let has_fpir = |&fpir: &f64| results.iter().any(|result| result.fnir_at(fpir).is_some());
    if let Some(fpir) = FPIR_TARGETS.into_iter().rev().find(has_fpir) {
        let fnir = |result: &Summary| Some(result.fnir_at(fpir)?.fnir);
        columns.push(Column::of_rates(&format!("FNIR@{}%", 100.0 * fpir), results, Lower, fnir));
    }
    if let Some(test) = results.iter().find_map(|result| result.paired_test.as_ref()) {
        caption += &format!(
            " The p-values are from a paired test against {}, by identity, corrected for all comparisons.",
            test.against
        );
    }
    Table::new(caption, results, columns)
}

/// None if there are too few or too many poses.
fn pose_table(results: &[Summary]) -> Option<Table> {
    let groups = &results.first()?.by_pose;
    let column = |pose: &str| {
        let rank1 = |result: &Summary| Some(result.by_pose.iter().find(|group| group.pose == pose)?.rank1);
        Column::of_rates(pose, results, Better::Higher, rank1)
    };
    (2..=MAX_POSE_COLUMNS).contains(&groups.len()).then(|| {
        let columns = groups.iter().map(|group| column(&group.pose)).collect();
        Table::new("Rank-1 in percent, by the pose of the probes.".into(), results, columns)
    })
}

fn tables(results: &[Summary]) -> impl Iterator<Item = Table> {
    [main_table(results)].into_iter().chain(pose_table(results))
}

/// LaTeX tables for a document that loads booktabs. The notes become comments.
pub(crate) fn latex(results: &[Summary], notes: &[String]) -> String {
    let comments: String = notes.iter().map(|note| format!("% {}\n", printable(note))).collect();
    let tables: String = tables(results).map(|table| format!("\n{}", table.latex())).collect();
    format!("% Needs \\usepackage{{booktabs}}.\n{comments}{tables}")
}

/// Markdown tables, with the notes as a list below them.
pub(crate) fn markdown(results: &[Summary], notes: &[String]) -> String {
    let tables: String = tables(results).map(|table| table.markdown() + "\n").collect();
    let notes: String = notes.iter().map(|note| format!("- {}\n", escape_markdown(note))).collect();
    tables + &notes
}
