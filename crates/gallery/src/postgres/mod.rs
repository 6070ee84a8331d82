//! The store in PostgreSQL, with pgvector. A gallery is a schema.
//!
//! The table `templates` may be spread over shards, which commit one after another. So it never decides what the
//! gallery holds: the table `samples` does, on the coordinator. A change only adds templates, a search passes over those
//! that no sample uses, and they are deleted once no reader can need them. That makes every change all or nothing.
//!
//! Nothing outlives a transaction on the server, neither a setting nor a prepared statement, so a pooler may lie between.

mod connection;
mod erasure;
mod passfile;
mod search;
mod session;
mod settings;
mod store;
mod tables;
mod tls;
mod transaction;

pub(crate) use self::store::store_at;
