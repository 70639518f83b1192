-- Branch 0, the head office, has 40% of the accounts. The other 249 share the rest.
INSERT INTO account SELECT CASE WHEN id <= 400 THEN 0 ELSE 1 + id % 249 END, id, 0 FROM generate_series(1, 1000) AS id;
