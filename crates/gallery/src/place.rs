//! Where a gallery is: a file's path, or a database's URL.

use std::path::Path;

const SCHEMES: [&str; 2] = ["postgres://", "postgresql://"];

/// Whether this is a PostgreSQL URL, and not a file's path.
pub fn is_database(place: &Path) -> bool {
    SCHEMES.iter().any(|scheme| place.to_string_lossy().to_ascii_lowercase().starts_with(scheme))
}

/// A place, fit to print.
pub fn shown(place: &Path) -> String {
    without_passwords(&place.to_string_lossy())
}

/// `text` with the passwords of any PostgreSQL URLs in it hidden. If a URL is malformed, it hides too much.
pub fn without_passwords(text: &str) -> String {
    let after_scheme = |text: &str| {
        SCHEMES.iter().filter_map(|scheme| Some(text.to_ascii_lowercase().find(scheme)? + scheme.len())).min()
    };
    let Some((before, rest)) = after_scheme(text).map(|start| text.split_at(start)) else { return text.into() };
    // The next URL, from its scheme on, is dealt with apart.
    let next =
        after_scheme(rest).and_then(|end| rest[..end].to_ascii_lowercase().rfind("postgres")).unwrap_or(rest.len());
    let (mut rest, others) = (rest[..next].to_owned(), without_passwords(&rest[next..]));
    if let Some(value) = rest.find("password=").map(|at| at + "password=".len()) {
        let end = rest[value..].find('&').or_else(|| rest[value..].find(": ")).map_or(rest.len(), |end| value + end);
        rest.replace_range(value..end, "***");
    }
    if let Some((colon, at)) = rest.find(':').zip(rest.rfind('@')).filter(|(colon, at)| colon < at) {
        rest.replace_range(colon + 1..at, "***");
    }
    before.to_owned() + &rest + &others
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_hidden_however_they_are_written() {
        for (text, expected) in [
            ("postgres://ada:s3cret@db:5432/faces", "postgres://ada:***@db:5432/faces"),
            ("error: POSTGRESQL://ada:a@b/c d#@db/faces: no", "error: POSTGRESQL://ada:***@db/faces: no"),
            ("postgres://db:1/faces?password=s3@cret&gallery=x", "postgres://db:1/faces?password=***&gallery=x"),
            ("postgres://ada@db:5432/faces", "postgres://ada@db:5432/faces"),
            ("postgres://a:b@c: the shard postgres://d:e@f", "postgres://a:***@c: the shard postgres://d:***@f"),
            ("C:/people@home", "C:/people@home"),
        ] {
            assert_eq!(without_passwords(text), expected);
        }
    }
}
