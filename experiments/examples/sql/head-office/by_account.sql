CREATE TABLE account (
    branch_code   int NOT NULL,
    account_no    int,
    balance_minor bigint NOT NULL,
    PRIMARY KEY (account_no HASH)
) SPLIT INTO 8 TABLETS;
-- For the reports of a branch. A posting does not change branch_code, so it does not write to this index.
CREATE INDEX account_by_branch ON account (branch_code HASH);
