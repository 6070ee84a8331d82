//! Both stores, as their callers use them.
#![cfg(unix)]

mod actor;
mod contract;
#[cfg(feature = "postgres")]
mod database;
mod file;
mod format1;
#[cfg(feature = "postgres")]
mod libpq;
mod processes;
#[cfg(feature = "postgres")]
mod servers;
mod support;
