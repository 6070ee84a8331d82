//! Where a gallery is: a file's path, or a database's URL.

use std::path::Path;

const SCHEMES: [&str; 2] = ["postgres://", "postgresql://"];
const MASK: &str = "***";

/// Whether this is a PostgreSQL URL, and not a file's path.
pub fn is_database(location: &Path) -> bool {
    find_url(&location.to_string_lossy()) == Some(0)
}

/// A location that is fit to print: a URL loses its passwords. If it is malformed, it may lose more.
pub fn redacted(location: &Path) -> String {
    let text = location.to_string_lossy();
    match find_url(&text) {
        Some(start) => text[..start].to_owned() + &redact_url(&text[start..]),
        None => text.into(),
    }
}

/// A message with the passwords of its PostgreSQL URLs hidden. A URL ends at white space, unless a password that was
/// not percent-encoded runs past it.
pub fn without_passwords(message: &str) -> String {
    let Some(start) = find_url(message) else { return message.into() };
    let (before, rest) = message.split_at(start);
    let (url, after) = rest.split_at(url_length(rest));
    // A colon after a URL is the message's own.
    let bare_url = url.trim_end_matches(':');
    [before, &redact_url(bare_url), &url[bare_url.len()..], &without_passwords(after)].concat()
}

/// Where the first PostgreSQL URL in `text` starts.
fn find_url(text: &str) -> Option<usize> {
    let lowercase = text.to_ascii_lowercase();
    SCHEMES.iter().filter_map(|scheme| lowercase.find(scheme)).min()
}

/// Splits a URL after its `://`.
fn split_scheme(url: &str) -> (&str, &str) {
    url.split_at(url.find("://").map_or(0, |start| start + "://".len()))
}

/// The length of the URL with which `text` starts.
fn url_length(text: &str) -> usize {
    let word_length = text.find(char::is_whitespace).unwrap_or(text.len());
    let word = split_scheme(text[..word_length].trim_end_matches(':')).1;
    let is_port = |after_colon: &str| after_colon.split(['/', '?', ',', '\'', '"']).next().is_some_and(is_number);
    let may_hold_password = word.contains("password=") || !word.split(':').skip(1).all(is_port);
    if !may_hold_password || word.contains(MASK) {
        return word_length;
    }
    // More of a password may follow, up to the colon or the line's end that closes a location in a message.
    let next_url = find_url(&text[word_length..]).map(|start| word_length + start);
    [text.find(": "), text.find('\n'), next_url].into_iter().flatten().min().unwrap_or(text.len())
}

fn is_number(text: &str) -> bool {
    text.parse::<u16>().is_ok()
}

fn redact_url(url: &str) -> String {
    let (scheme, rest) = split_scheme(url);
    let mut rest = rest.to_owned();
    let mut searched = 0;
    while let Some(key) = rest[searched..].to_ascii_lowercase().find("password=") {
        let start = searched + key + "password=".len();
        let end = rest[start..].find('&').map_or(rest.len(), |length| start + length);
        rest.replace_range(start..end, MASK);
        searched = start;
    }
    if let (Some(colon), Some(at)) = (rest.find(':'), rest.rfind('@'))
        && colon < at
    {
        rest.replace_range(colon + 1..at, MASK);
    }
    scheme.to_owned() + &rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_hidden_however_they_are_written() {
        for (text, expected) in [
            ("postgres://ada:s3cret@db:5432/faces", "postgres://ada:***@db:5432/faces"),
            ("error: POSTGRESQL://ada:a@b/c d#@db/faces: no", "error: POSTGRESQL://ada:***@db/faces: no"),
            ("postgres://ada:two words@db/faces: no", "postgres://ada:***@db/faces: no"),
            ("postgres://db:1/faces?password=s3@cret&gallery=x", "postgres://db:1/faces?password=***&gallery=x"),
            ("postgres://db?password=a b&sslpassword=c: no", "postgres://db?password=***&sslpassword=***: no"),
            ("postgres://ada@db:5432/faces", "postgres://ada@db:5432/faces"),
            ("postgres://a:b@c: the shard postgres://d:e@f", "postgres://a:***@c: the shard postgres://d:***@f"),
            ("C:/people@home", "C:/people@home"),
        ] {
            assert_eq!(without_passwords(text), expected);
        }
        assert_eq!(redacted(Path::new("postgres://ada:1 b: c@db/faces")), "postgres://ada:***@db/faces");
    }

    #[test]
    fn a_message_that_holds_an_at_sign_is_kept() {
        for url in ["postgres://ada:***@db:5432/faces", "postgres://db:5432/faces", "postgres://db", "postgres://"] {
            let message = format!("{url}: no identity \"ada@example.org\" is enrolled");
            assert_eq!(without_passwords(&message), message);
        }
    }
}
