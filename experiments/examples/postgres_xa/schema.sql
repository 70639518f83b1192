CREATE TABLE account (id integer PRIMARY KEY, balance integer NOT NULL CHECK (balance >= 0));
CREATE TABLE transfer (id integer PRIMARY KEY);
INSERT INTO account SELECT generate_series(0, 3), 100;
-- Allocates the table's page now. PostgreSQL does not log the extension of a table, so it cannot repair a new page in
-- which a power loss has left garbage. See docs/real-programs.md.
INSERT INTO transfer VALUES (-1);
DELETE FROM transfer;
