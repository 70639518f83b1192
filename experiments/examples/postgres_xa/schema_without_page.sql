CREATE TABLE account (id integer PRIMARY KEY, balance integer NOT NULL CHECK (balance >= 0));
CREATE TABLE transfer (id integer PRIMARY KEY);
INSERT INTO account SELECT generate_series(0, 3), 100;
