-- Each customer has two accounts. Either may be overdrawn, but not their sum.
CREATE TABLE account (
    customer_id   int,
    kind          text,
    balance_minor bigint NOT NULL,
    PRIMARY KEY (customer_id HASH, kind ASC)
);
INSERT INTO account SELECT id, 'current', 5000 FROM generate_series(1, 20) AS id;
INSERT INTO account SELECT id, 'savings', 5000 FROM generate_series(1, 20) AS id;
