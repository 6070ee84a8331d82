//! Coupled dictionaries: a sparse code for frontal samples, one for all others, and a learned link between them.

mod cfdl;
mod coding;
mod domain;
mod link;
mod model;
mod regression;
mod scdl;

pub use self::cfdl::Cfdl;
pub use self::coding::SparseCoding;
pub use self::model::DictionaryModel;
pub use self::scdl::Scdl;
