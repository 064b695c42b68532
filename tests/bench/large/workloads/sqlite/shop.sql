-- Fills a shop's database, reports on it, changes it, and drops it.
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT NOT NULL, town TEXT, profile TEXT, spent REAL DEFAULT 0);
CREATE TABLE product(id INTEGER PRIMARY KEY, title TEXT UNIQUE, parent INTEGER, price REAL CHECK (price > 0));
CREATE TABLE sale(id INTEGER PRIMARY KEY, customer INTEGER, product INTEGER, quantity INTEGER, day TEXT);
CREATE INDEX sale_by_customer ON sale(customer, day);
CREATE TRIGGER charge AFTER INSERT ON sale BEGIN
    UPDATE customer SET spent = spent + new.quantity * (SELECT price FROM product WHERE id = new.product)
    WHERE id = new.customer;
END;

BEGIN;
INSERT INTO customer(id, name, town, profile)
SELECT value, printf('%s %x', char(65 + value % 26, 97 + value * 7 % 26, 97 + value * 11 % 23), value * 2654435761 % 65521),
       'town ' || (value * 31 % 97), json_object('age', 18 + value * 13 % 60, 'likes', json_array(value % 7, value % 11))
FROM generate_series(1, 5000);
INSERT INTO product
SELECT value, printf('item %d in colour%d of size%d', value, value * 17 % 40, value % 9), value / 4, 1 + value * 37 % 400 / 4.0
FROM generate_series(1, 2000);
INSERT INTO sale
SELECT value, 1 + value * 7919 % 5000, 1 + value * value % 1999, 1 + value % 5, date('2024-01-01', (value * 67 % 366) || ' days')
FROM generate_series(1, 60000);
COMMIT;
CREATE INDEX sale_by_product ON sale(product);
ANALYZE;

SELECT town, count(*), sum(quantity * price) AS revenue
FROM sale JOIN customer ON customer.id = sale.customer JOIN product ON product.id = sale.product
GROUP BY town ORDER BY revenue DESC, town LIMIT 10;

SELECT strftime('%m', day) AS month, count(DISTINCT customer), avg(quantity) FROM sale GROUP BY month;

SELECT sum(place * running) FROM (
    SELECT rank() OVER visits AS place, sum(quantity) OVER visits AS running FROM sale WHERE id % 2 = 0
    WINDOW visits AS (PARTITION BY customer ORDER BY day, id));

SELECT count(*), total(spent) FROM customer
WHERE name LIKE '%a%' AND EXISTS (SELECT 1 FROM sale WHERE customer = customer.id AND quantity > 3 AND day > '2024-10');

SELECT likes.value, count(*), avg(profile ->> 'age') FROM customer, json_each(profile, '$.likes') AS likes GROUP BY 1;

WITH RECURSIVE family(id, depth) AS (
    SELECT 1, 0 UNION ALL SELECT product.id, depth + 1 FROM product JOIN family ON parent = family.id)
SELECT depth, sum(quantity) FROM family JOIN sale ON sale.product = family.id GROUP BY depth;

CREATE VIRTUAL TABLE search USING fts5(body);
INSERT INTO search SELECT title || ' for ' || name || ' of ' || town
FROM sale JOIN customer ON customer.id = sale.customer JOIN product ON product.id = sale.product WHERE sale.id <= 8000;
SELECT sum((SELECT count(*) FROM search WHERE search MATCH printf('colour%d AND size%d', value % 40, value % 9)))
FROM generate_series(1, 200);

-- An application sends many short statements, each of which is parsed and planned.
.once statements.sql
SELECT printf('UPDATE sale SET quantity = quantity + 1 WHERE id = %d; '
              || 'SELECT name FROM customer JOIN sale ON customer.id = customer WHERE sale.id = %d AND spent < 600;',
              value * 13, value * 7)
FROM generate_series(1, 4500);
.read statements.sql

UPDATE sale SET day = date(day, '+1 month') WHERE product % 5 = 0;
DELETE FROM sale WHERE customer IN (SELECT id FROM customer WHERE town GLOB '*[1-3]');
SELECT count(*), sum(quantity), max(day) FROM sale;

DROP TABLE search;
DROP TABLE sale;
DROP TABLE product;
DROP TABLE customer;
