//! Opens the place that `--files` names.

use paperclip_core::Files;
use paperclip_core::store::StoreError;

/// Opens a folder, or `s3://bucket/prefix` with the usual `AWS_*` variables.
pub fn open_files(location: &str) -> Result<Files, StoreError> {
    match location.split_once("://") {
        None => Files::in_folder(location.as_ref()),
        Some((scheme, _)) if scheme.eq_ignore_ascii_case("s3") => open_bucket(location),
        Some(_) => Err("it is neither a folder nor an s3:// URL".into()),
    }
}

#[cfg(feature = "s3")]
fn open_bucket(location: &str) -> Result<Files, StoreError> {
    use std::sync::Arc;

    use object_store::ObjectStore;
    use object_store::aws::AmazonS3Builder;
    use object_store::path::Path;
    use object_store::prefix::PrefixStore;

    paperclip_core::tls::install();
    let bucket = AmazonS3Builder::from_env().with_url(location).build()?;
    let prefix = Path::from_url_path(url::Url::parse(location)?.path())?;
    let objects: Arc<dyn ObjectStore> = Arc::new(PrefixStore::new(bucket, prefix));
    Ok(objects.into())
}

#[cfg(not(feature = "s3"))]
fn open_bucket(_location: &str) -> Result<Files, StoreError> {
    Err("this server was built without the `s3` feature".into())
}
