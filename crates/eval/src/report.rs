//! A report of results: one self-contained HTML page, or tables for a paper.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::paper;
use crate::plot::{Axis, Plot};
use crate::roc::OperatingPoint;
use crate::summary::Summary;
use crate::table::{TextTable, summary_tables};
use crate::text::escape_html;

const STYLE: &str = include_str!("report.css");

/// A sample on the page.
#[derive(Debug, Clone)]
pub struct Thumbnail {
    /// The sample's identity.
    pub identity: String,
    /// The sample's file or row.
    pub name: String,
    /// A small picture of the sample, if it has an image.
    pub png: Option<Vec<u8>>,
}

/// A probe that was given the wrong identity.
#[derive(Debug, Clone)]
pub struct Mistake {
    /// The probe.
    pub probe: Thumbnail,
    /// The gallery row that it was taken for.
    pub chosen: Thumbnail,
    /// Its own identity's nearest row.
    pub mate: Thumbnail,
    /// That identity's rank.
    pub rank: usize,
}

/// The content of a report.
#[derive(Debug, Clone, Copy)]
pub struct Page<'a> {
    /// The heading.
    pub title: &'a str,
    /// Paragraphs about the data and the protocol.
    pub notes: &'a [String],
    /// Each method's figures.
    pub results: &'a [Summary],
    /// The first method's worst mistakes.
    pub mistakes: &'a [Mistake],
}

impl Page<'_> {
    /// Tables for a LaTeX document that loads booktabs, with the notes as comments.
    pub fn latex(&self) -> String {
        paper::latex(self.results, self.notes)
    }

    /// Tables in Markdown, with the notes below them.
    pub fn markdown(&self) -> String {
        paper::markdown(self.results, self.notes)
    }

    /// A whole HTML document, with curves and pictures. It has no scripts and loads nothing.
    pub fn html(&self) -> String {
        let title = escape_html(self.title);
        let notes: String = self.notes.iter().map(|note| format!("<p>{}</p>\n", escape_html(note))).collect();
        let tables: Vec<String> = summary_tables(self.results).iter().map(TextTable::html).collect();
        // The table by pose is long, so it goes below the curves.
        let by_pose = usize::from(self.results.first().is_some_and(|first| !first.by_pose.is_empty()));
        let (above, below) = tables.split_at(tables.len() - by_pose);
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n\
             <title>{title}</title>\n<style>{STYLE}</style>\n<h1>{title}</h1>\n{notes}{}<h2>Curves</h2>\n{}{}{}{}</html>\n",
            above.concat(),
            self.curves(),
            self.heat_maps(),
            self.worst_mistakes(),
            below.concat()
        )
    }

    fn curves(&self) -> String {
        let plot = |title: &str, x, y, points: &dyn Fn(&Summary) -> Vec<(f64, f64)>| {
            let lines: Vec<_> = self.results.iter().map(|result| (result.method.clone(), points(result))).collect();
            if lines.iter().all(|line| line.1.is_empty()) {
                String::new()
            } else {
                Plot { title: title.into(), x, y, lines }.svg()
            }
        };
        let ranks = self.results.iter().map(|result| result.cmc.len().min(20)).max().unwrap_or(1);
        let fars = self.results.iter().flat_map(|result| &result.roc).map(|point| point.far);
        let far = Axis::log("false accept rate", fars.filter(|&far| far > 0.0).fold(0.01, f64::min), 1.0);
        let roc = |result: &Summary, y: fn(&OperatingPoint) -> f64| {
            result.roc.iter().map(|point| (point.far, y(point))).collect()
        };
        let cmc = |result: &Summary| (1..=ranks).map(|rank| rank as f64).zip(result.cmc.iter().copied()).collect();
        let naming = |result: &Summary| {
            let points = result.decisions.iter().flat_map(|decisions| &decisions.by_far);
            points.map(|point| (point.strangers_named, point.mates_named)).collect()
        };
        [
            plot("Decisions", Axis::log("strangers named", 0.001, 1.0), Axis::linear("mates named", 0.0, 1.0), &naming),
            plot("CMC", Axis::linear("rank", 1.0, ranks as f64), Axis::linear("identification rate", 0.0, 1.0), &cmc),
            plot("ROC", far.clone(), Axis::linear("true accept rate", 0.0, 1.0), &|result| {
                roc(result, |point| point.tar)
            }),
            plot("DET", far, Axis::log("false reject rate", 0.001, 1.0), &|result| {
                roc(result, |point| 1.0 - point.tar)
            }),
        ]
        .concat()
    }

    fn heat_maps(&self) -> String {
        let maps: String = self.results.iter().filter(|result| !result.pose_matrix.is_empty()).map(heat_map).collect();
        if maps.is_empty() { maps } else { format!("<h2>Rank-1 by gallery pose and probe pose (%)</h2>\n{maps}") }
    }

    fn worst_mistakes(&self) -> String {
        let Some(first) = self.results.first().filter(|_| !self.mistakes.is_empty()) else { return String::new() };
        let figure = |role: &str, sample: &Thumbnail| {
            let identity = escape_html(&sample.identity);
            let name = escape_html(&sample.name);
            let image =
                |png| format!("<img alt=\"{name}\" src=\"data:image/png;base64,{}\">", BASE64_STANDARD.encode(png));
            let image = sample.png.as_ref().map_or_default(image);
            format!("<figure>{image}<figcaption>{role}: <b>{identity}</b><br>{name}</figcaption></figure>")
        };
        let card = |Mistake { probe, chosen, mate, rank }: &Mistake| {
            let figures = [figure("probe", probe), figure("taken for", chosen), figure(&format!("rank {rank}"), mate)];
            format!("<div class=\"mistake\">{}</div>\n", figures.concat())
        };
        let cards: String = self.mistakes.iter().map(card).collect();
        format!("<h2>Worst mistakes of {}</h2>\n<div class=\"mistakes\">\n{cards}</div>\n", escape_html(&first.method))
    }
}

fn heat_map(result: &Summary) -> String {
    let header: String = result.by_pose.iter().map(|group| format!("<th>{}</th>", escape_html(&group.pose))).collect();
    let mut html = format!(
        "<h3>{}</h3>\n<table class=\"heat\">\n<tr><th>gallery \\ probe</th>{header}</tr>\n",
        escape_html(&result.method)
    );
    for cells in result.pose_matrix.chunk_by(|a, b| a.gallery == b.gallery) {
        let cell = |pose: &String| match cells.iter().find(|cell| cell.probe == *pose) {
            Some(cell) => {
                let lightness = 97.0 - 67.0 * cell.rank1;
                let ink = if cell.rank1 > 0.72 { "#fff" } else { "#000" };
                format!(
                    "<td style=\"background:hsl(205 75% {lightness:.0}%);color:{ink}\">{:.1}</td>",
                    100.0 * cell.rank1
                )
            }
            None => "<td></td>".into(),
        };
        let row: String = result.by_pose.iter().map(|group| cell(&group.pose)).collect();
        html += &format!("<tr><th>{}</th>{row}</tr>\n", escape_html(&cells[0].gallery));
    }
    html + "</table>\n"
}
