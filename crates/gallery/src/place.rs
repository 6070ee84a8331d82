//! Where a gallery is: a file's path, or a database's URL.

use std::path::Path;

const SCHEMES: [&str; 2] = ["postgres://", "postgresql://"];

/// Whether this is a PostgreSQL URL, and not a file's path.
pub fn is_database(place: &Path) -> bool {
    SCHEMES.iter().any(|scheme| place.to_string_lossy().to_ascii_lowercase().starts_with(scheme))
}

/// `text` with the passwords of a PostgreSQL URL in it hidden. If the URL is malformed, it hides too much.
pub fn without_passwords(text: &str) -> String {
    let Some(start) = SCHEMES.iter().find_map(|scheme| Some(text.to_ascii_lowercase().find(scheme)? + scheme.len()))
    else {
        return text.into();
    };
    let (before, mut rest) = (&text[..start], text[start..].to_owned());
    if let Some(value) = rest.find("password=").map(|at| at + "password=".len()) {
        let end = rest[value..].find('&').or_else(|| rest[value..].find(": ")).map_or(rest.len(), |end| value + end);
        rest.replace_range(value..end, "***");
    }
    if let Some((colon, at)) = rest.find(':').zip(rest.rfind('@')).filter(|(colon, at)| colon < at) {
        rest.replace_range(colon + 1..at, "***");
    }
    before.to_owned() + &rest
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
            ("C:/people@home", "C:/people@home"),
        ] {
            assert_eq!(without_passwords(text), expected);
        }
    }
}
