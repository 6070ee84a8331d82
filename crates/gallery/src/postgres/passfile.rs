//! libpq's password file, whose lines are `host:port:database:user:password`.

use super::settings::{Endpoint, Settings, is_private};
use crate::error::StoreResult;

/// The password from the URL or the environment, or else from the first line of the password file that matches.
pub(super) fn password(settings: &Settings, endpoint: &Endpoint) -> StoreResult<Option<String>> {
    if let Some(password) = settings.get("password") {
        return Ok(Some(password.into()));
    }
    let Some(file) = settings.file("passfile", ".pgpass").filter(|file| is_private(file, 0)) else { return Ok(None) };
    let wanted = [endpoint.passfile_host().into(), endpoint.port.to_string(), settings.dbname()?, settings.user()?];
    let matching_password = |line: &str| {
        let mut fields = split_fields(line).into_iter();
        let matches = wanted.iter().all(|value| fields.next().is_some_and(|field| field == "*" || field == *value));
        fields.next().filter(|_| matches)
    };
    let contents = std::fs::read(file).unwrap_or_default();
    Ok(String::from_utf8_lossy(&contents).lines().find_map(matching_password))
}

/// Splits at colons. A backslash takes the next character as it is.
fn split_fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}
