//! Options by name, for front ends.
//!
//! An option is declared once, as a field of the struct that it sets. Its name, type, default and help come from that
//! struct's JSON schema. A front end lists them with [`Declared`], and hands over what its user gave as [`Options`].
//!
//! ```
//! use crosspose::options::{Declared, Options};
//! use crosspose::{Method, Training};
//!
//! let options = Options::parse([("sets".into(), "2".into()), ("far".into(), 0.05.into())], &Training::declarations())?;
//! assert_eq!(Training::configure(&[Method::Adpr], &options)?.settings.adpr.sets, 2);
//! assert!(Training::configure(&[Method::Pca], &options).is_err());
//! # Ok::<(), crosspose::Error>(())
//! ```

mod declaration;
mod values;

pub use declaration::{Declaration, Declared, Kind, declarations_of};
pub(crate) use declaration::{declarations_in, schema_of};
pub use values::Options;
