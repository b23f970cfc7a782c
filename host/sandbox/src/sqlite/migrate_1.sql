-- From format 1 to format 2. schema.sql explains the columns.

ALTER TABLE sandboxes ADD COLUMN retention TEXT;
ALTER TABLE sandboxes ADD COLUMN ownership TEXT;
ALTER TABLE tokens ADD COLUMN user TEXT;

CREATE TABLE owners (
    tenant    TEXT NOT NULL,
    key       TEXT NOT NULL,
    ownership TEXT NOT NULL,
    PRIMARY KEY (tenant, key)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER first_owner AFTER INSERT ON owners BEGIN INSERT INTO arrivals VALUES (NEW.tenant); END;
