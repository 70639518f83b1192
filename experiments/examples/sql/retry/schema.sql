CREATE TABLE account (account_no int PRIMARY KEY, balance_minor bigint NOT NULL);
CREATE TABLE posting (
    posting_id   uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    request_id   bigint NOT NULL,
    account_no   int NOT NULL,
    amount_minor bigint NOT NULL
);
INSERT INTO account SELECT id, 0 FROM generate_series(1, 50) AS id;
