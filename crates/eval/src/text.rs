//! Keeping users' text as text.

use std::borrow::Cow;

/// Escapes text for the content of an HTML element, or for a quoted attribute.
pub(crate) fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").replace('\'', "&#39;")
}

/// Escapes text for a cell or a caption in LaTeX.
pub(crate) fn escape_latex(text: &str) -> String {
    let escape = |character: char| match character {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{character}"),
        // At the start of a row, these would be read as arguments of the line break before it.
        '[' | ']' | '*' => format!("{{{character}}}"),
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '<' => "\\textless{}".into(),
        '>' => "\\textgreater{}".into(),
        '|' => "\\textbar{}".into(),
        '±' => "$\\pm$".into(),
        '–' => "--".into(),
        other => other.into(),
    };
    printable(text).chars().map(escape).collect()
}

/// Escapes text for a line of Markdown. [`TextTable::markdown`](crate::TextTable::markdown) escapes a cell's bars.
pub(crate) fn escape_markdown(text: &str) -> String {
    let escape = |character: char| match character {
        '\\' | '*' | '_' | '[' | ']' | '`' | '~' | '$' | '&' => format!("\\{character}"),
        '<' => "&lt;".into(),
        other => other.into(),
    };
    printable(text).chars().map(escape).collect()
}

/// Spells out the control characters in text for a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() })
        .collect::<String>()
        .into()
}
