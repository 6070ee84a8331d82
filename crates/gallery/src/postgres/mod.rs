//! The store in PostgreSQL, with pgvector. A gallery is a schema, found through the search path, so that every
//! statement on users' data is fixed text with parameters.

mod schema;
mod session;
mod transaction;

use std::path::Path;

pub(crate) use self::schema::{admit, create};
use self::session::Session;
use self::transaction::Database;
use crate::error::{Outcome, Problem};
use crate::store::{Design, Store};

pub(crate) fn open(url: &Path) -> Outcome<(Box<dyn Store>, Design)> {
    let session = Session::connect(url)?;
    if !session.has_table("model")? {
        return Err(Problem::Missing);
    }
    let select = sqlx::query_as("SELECT version, width, checksum, bytes FROM model");
    let (version, width, checksum, model): (i32, i32, i64, Vec<u8>) = session.one(select)?;
    let design = Design { model, width: width.max(0) as usize, euclidean: true }.verified(version, checksum)?;
    Ok((Box::new(Database { session, width: design.width }), design))
}
