//! Managing tenants from Rust.

use toolcell::{Access, Condition, Grants, Result};

use crate::support::*;

#[test]
fn a_tenant_is_made_narrowed_counted_and_removed() -> Result<()> {
    let cell = World::new().mount(Held);
    let tenants = cell.host.tenants();
    Cell::wait(async {
        let acme = tenants.get("acme")?;
        assert_eq!(acme.info().await.unwrap_err().kind(), ErrorKind::NotFound);
        acme.create(Grants::default()).await?;
        assert_eq!(
            acme.create(Grants::default()).await.unwrap_err().kind(),
            ErrorKind::AlreadyExists
        );
        assert!(tenants.list("", 9).await?.contains(&"acme".into()));

        let sandbox =
            acme.host().admit().await?.sandbox().name("work").file("a", "12").create().await?;
        sandbox.write("b", "345").await?;
        sandbox.read("b").await?;
        sandbox.exec("true").await?;
        sandbox.store("notes").put("k", "6", Condition::Always).await?;
        // What the operator does is not the tenant's usage.
        let of_operator = acme.host().sandbox().name("work").get().await?;
        of_operator.read("a").await?;
        let usage = acme.usage().await?;
        assert_eq!((usage.calls, usage.bytes_in, usage.bytes_out), (1, 10, 3));
        assert_eq!(acme.stores().await?[0].name(), "notes");

        acme.change_grants(|grants| {
            grants.files = Some(Access::Read);
            Ok(())
        })
        .await?;
        let narrowed = acme.host().admit().await?.sandbox().name("work").get().await?;
        assert_has!(
            narrowed.write("c", "").await.unwrap_err(),
            "the tenant `acme` may not write files"
        );
        of_operator.write("c", "").await?;

        acme.begin_removal().await?;
        assert_has!(acme.host().admit().await.unwrap_err(), "is being removed");
        assert!(acme.remove().await?.is_empty());
        assert!(acme.host().sandboxes().await?.is_empty());
        assert_eq!(acme.usage().await.unwrap_err().kind(), ErrorKind::NotFound);
        Ok(())
    })
}

#[test]
fn a_token_opens_its_tenant_until_it_is_revoked() -> Result<()> {
    let cell = World::new().configured("[members.reader]\nfiles = 'read'", Held);
    let tenants = cell.host.tenants();
    Cell::wait(async {
        let acme = tenants.get("acme")?;
        acme.create(Grants { files: Some(Access::Read), ..Grants::default() }).await?;
        assert_has!(
            acme.create_token(Some("ada"), Some("raeder"), None).await.unwrap_err(),
            "`reader`"
        );
        let (token, secret) = acme.create_token(Some("ada"), Some("reader"), None).await?;
        assert_eq!(acme.tokens("", 9).await?, std::slice::from_ref(&token));

        let (found, host) = tenants.authenticate(&secret).await?.unwrap();
        assert_eq!((&found, host.tenant_name(), found.is_expired()), (&token, "acme", false));
        assert_eq!(
            host.sandbox().file("a", "").create().await.unwrap_err().kind(),
            ErrorKind::Denied
        );

        acme.revoke_token(&token.id).await?;
        assert!(tenants.authenticate(&secret).await?.is_none());
        assert_eq!(tenants.get("local")?.info().await.unwrap_err().kind(), ErrorKind::Invalid);
        Ok(())
    })
}
