//! Line plots as SVG.

use plotters::prelude::*;

/// Okabe and Ito's colours, which colour-blind readers can tell apart, and then some darker ones.
const COLOURS: [(u8, u8, u8); 10] = [
    (0, 114, 178),
    (213, 94, 0),
    (0, 158, 115),
    (204, 121, 167),
    (230, 159, 0),
    (86, 180, 233),
    (0, 0, 0),
    (120, 94, 240),
    (140, 86, 75),
    (127, 127, 127),
];
const PLOT_WIDTH: u32 = 440;
const LEGEND_WIDTH: u32 = 170;

/// One axis.
#[derive(Debug, Clone)]
pub struct Axis {
    /// The axis's caption.
    pub label: String,
    /// Its ends. Values beyond them are drawn at the edge.
    pub range: [f64; 2],
    /// Whether it is in powers of ten.
    pub logarithmic: bool,
}

impl Axis {
    /// An evenly spaced axis.
    pub fn linear(label: &str, low: f64, high: f64) -> Self {
        Self { label: label.into(), range: [low, high], logarithmic: false }
    }

    /// An axis in powers of ten, widened to whole ones.
    pub fn log(label: &str, low: f64, high: f64) -> Self {
        let range = [low.log10().floor(), high.log10().ceil()].map(|power| 10f64.powf(power));
        Self { label: label.into(), range, logarithmic: true }
    }

    fn position(&self, value: f64) -> f64 {
        let value = value.clamp(self.range[0], self.range[1]);
        if self.logarithmic { value.log10() } else { value }
    }

    fn span(&self) -> std::ops::Range<f64> {
        let [low, high] = self.range.map(|end| self.position(end));
        low..if high > low { high } else { low + 1.0 }
    }

    fn ticks(&self) -> usize {
        if self.logarithmic { (self.span().end - self.span().start).round() as usize + 1 } else { 8 }
    }

    fn tick(&self, position: f64) -> String {
        match position.round() as i32 {
            power @ -3..=4 if self.logarithmic => 10f64.powi(power).to_string(),
            power if self.logarithmic => format!("1e{power}"),
            _ => ((position * 1000.0).round() / 1000.0 + 0.0).to_string(),
        }
    }
}

/// Named lines over two axes.
#[derive(Debug, Clone)]
pub struct Plot {
    /// The heading above the plot.
    pub title: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// Each line's name and points.
    pub lines: Vec<(String, Vec<(f64, f64)>)>,
}

impl Plot {
    /// Draws the plot as one `<svg>` element.
    pub fn svg(&self) -> String {
        let mut svg = String::new();
        self.draw(&mut svg).expect("drawing into a string cannot fail");
        svg
    }

    fn draw(&self, svg: &mut String) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
        let height = 340.max(50 + 18 * self.lines.len() as u32);
        let page = SVGBackend::with_string(svg, (PLOT_WIDTH + LEGEND_WIDTH, height)).into_drawing_area();
        page.fill(&WHITE)?;
        let (left, legend) = page.titled(&self.title, ("sans-serif", 19))?.split_horizontally(PLOT_WIDTH);
        let mut chart = ChartBuilder::on(&left)
            .margin(12)
            .x_label_area_size(38)
            .y_label_area_size(54)
            .build_cartesian_2d(self.x.span(), self.y.span())?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .label_style(("sans-serif", 15))
            .x_desc(&self.x.label)
            .y_desc(&self.y.label)
            .x_labels(self.x.ticks())
            .y_labels(self.y.ticks())
            .x_label_formatter(&|&position| self.x.tick(position))
            .y_label_formatter(&|&position| self.y.tick(position))
            .draw()?;
        for (index, (name, points)) in self.lines.iter().enumerate() {
            let (r, g, b) = COLOURS[index % COLOURS.len()];
            let style = RGBColor(r, g, b).stroke_width(if index < COLOURS.len() { 2 } else { 1 });
            let mut positions: Vec<_> = points.iter().map(|&(x, y)| (self.x.position(x), self.y.position(y))).collect();
            positions.dedup_by_key(|point| chart.backend_coord(point));
            chart.draw_series(LineSeries::new(positions, style))?;
            let y = 20 + 18 * index as i32;
            legend.draw(&PathElement::new([(0, y), (18, y)], style))?;
            legend.draw(&Text::new(name.as_str(), (24, y - 5), ("sans-serif", 15)))?;
        }
        page.present()
    }
}
