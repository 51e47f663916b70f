"""The 22 queries of TPC-H, each as a pipeline and as the SQL that DuckDB checks it against.

`{table}` stands for the table's quoted path.
"""

from pathlib import Path

TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]
NET = "l_extendedprice * (1 - l_discount)"

_Q1 = f"""sum(l_quantity) AS sum_qty, sum(l_extendedprice) AS sum_base_price, sum({NET}) AS sum_disc_price,
  sum({NET} * (1 + l_tax)) AS sum_charge, avg(l_quantity) AS avg_qty, avg(l_extendedprice) AS avg_price,
  avg(l_discount) AS avg_disc, count(*) AS count_order"""
_Q2 = "s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment"
_Q6 = """l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1994-01-01' + INTERVAL 1 YEAR
  AND l_discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01 AND l_quantity < 24"""
_Q10 = "c_custkey, c_name, c_acctbal, c_phone, n_name, c_address, c_comment"
_Q12_WHERE = """l_shipmode IN ('MAIL', 'SHIP') AND l_receiptdate >= DATE '1994-01-01' AND l_receiptdate < DATE '1995-01-01'
  AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate"""
_Q12 = """sum(CASE WHEN o_orderpriority IN ('1-URGENT', '2-HIGH') THEN 1 ELSE 0 END) AS high_line_count,
  sum(CASE WHEN o_orderpriority NOT IN ('1-URGENT', '2-HIGH') THEN 1 ELSE 0 END) AS low_line_count"""
_Q14 = f"100.00 * sum(CASE WHEN p_type LIKE 'PROMO%' THEN {NET} ELSE 0 END) / sum({NET}) AS promo_revenue"
_Q16 = "p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%' AND p_size IN (49, 14, 23, 45, 19, 3, 36, 9)"
_Q18 = "c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice"
_Q19_LINES = "l_shipmode IN ('AIR', 'REG AIR') AND l_shipinstruct = 'DELIVER IN PERSON'"
_Q19 = """(p_brand = 'Brand#12' AND p_container IN ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG') AND l_quantity BETWEEN 1 AND 11 AND p_size BETWEEN 1 AND 5)
  OR (p_brand = 'Brand#23' AND p_container IN ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK') AND l_quantity BETWEEN 10 AND 20 AND p_size BETWEEN 1 AND 10)
  OR (p_brand = 'Brand#34' AND p_container IN ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG') AND l_quantity BETWEEN 20 AND 30 AND p_size BETWEEN 1 AND 15)"""
_Q22 = "substring(c_phone, 1, 2) IN ('13', '31', '23', '29', '30', '18', '17')"


def _nations_of(region: str) -> str:
    return (
        f"(FROM {{nation}} |> JOIN {{region}} ON n_regionkey = r_regionkey AND r_name = '{region}')"
    )


_QUERIES = [
    (
        f"""FROM {{lineitem}} |> WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL 90 DAY
        |> AGGREGATE {_Q1} GROUP BY l_returnflag, l_linestatus |> ORDER BY l_returnflag, l_linestatus""",
        f"""SELECT l_returnflag, l_linestatus, {_Q1} FROM {{lineitem}}
        WHERE l_shipdate <= DATE '1998-09-02' GROUP BY ALL ORDER BY 1, 2""",
    ),
    (
        f"""WITH offers AS (FROM {{partsupp}}
          |> JOIN {{part}} ON p_partkey = ps_partkey AND p_size = 15 AND p_type LIKE '%BRASS'
          |> JOIN (FROM {{supplier}} |> JOIN {_nations_of("EUROPE")} ON s_nationkey = n_nationkey) ON s_suppkey = ps_suppkey)
        FROM offers
        |> JOIN (FROM offers |> AGGREGATE min(ps_supplycost) AS least GROUP BY p_partkey AS part) ON p_partkey = part AND ps_supplycost = least
        |> SELECT {_Q2} |> ORDER BY s_acctbal DESC, n_name, s_name, p_partkey |> LIMIT 100""",
        f"""SELECT {_Q2} FROM {{part}}, {{supplier}}, {{partsupp}}, {{nation}}, {{region}}
        WHERE p_partkey = ps_partkey AND s_suppkey = ps_suppkey AND p_size = 15 AND p_type LIKE '%BRASS'
          AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey AND r_name = 'EUROPE'
          AND ps_supplycost = (SELECT min(ps_supplycost) FROM {{partsupp}}, {{supplier}}, {{nation}}, {{region}}
            WHERE p_partkey = ps_partkey AND s_suppkey = ps_suppkey AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey AND r_name = 'EUROPE')
        ORDER BY s_acctbal DESC, n_name, s_name, p_partkey LIMIT 100""",
    ),
    (
        f"""FROM {{orders}} |> WHERE o_orderdate < DATE '1995-03-15'
        |> JOIN {{customer}} ON c_custkey = o_custkey AND c_mktsegment = 'BUILDING'
        |> JOIN {{lineitem}} ON l_orderkey = o_orderkey AND l_shipdate > DATE '1995-03-15'
        |> AGGREGATE sum({NET}) AS revenue GROUP BY l_orderkey, o_orderdate, o_shippriority
        |> ORDER BY revenue DESC, o_orderdate |> LIMIT 10""",
        f"""SELECT l_orderkey, o_orderdate, o_shippriority, sum({NET}) AS revenue FROM {{customer}}, {{orders}}, {{lineitem}}
        WHERE c_mktsegment = 'BUILDING' AND c_custkey = o_custkey AND l_orderkey = o_orderkey
          AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15' GROUP BY ALL ORDER BY revenue DESC, o_orderdate LIMIT 10""",
    ),
    (
        """FROM {orders} |> WHERE o_orderdate >= DATE '1993-07-01' AND o_orderdate < DATE '1993-07-01' + INTERVAL 3 MONTH
        |> SEMI JOIN {lineitem} ON l_orderkey = o_orderkey AND l_commitdate < l_receiptdate
        |> AGGREGATE count(*) AS order_count GROUP BY o_orderpriority |> ORDER BY o_orderpriority""",
        """SELECT o_orderpriority, count(*) FROM {orders} WHERE o_orderdate >= DATE '1993-07-01' AND o_orderdate < DATE '1993-10-01'
          AND EXISTS (FROM {lineitem} WHERE l_orderkey = o_orderkey AND l_commitdate < l_receiptdate) GROUP BY ALL ORDER BY 1""",
    ),
    (
        f"""FROM {{customer}} |> JOIN {_nations_of("ASIA")} ON c_nationkey = n_nationkey
        |> JOIN {{orders}} ON c_custkey = o_custkey AND o_orderdate >= DATE '1994-01-01' AND o_orderdate < DATE '1995-01-01'
        |> JOIN {{lineitem}} ON l_orderkey = o_orderkey
        |> JOIN {{supplier}} ON l_suppkey = s_suppkey AND c_nationkey = s_nationkey
        |> AGGREGATE sum({NET}) AS revenue GROUP BY n_name |> ORDER BY revenue DESC""",
        f"""SELECT n_name, sum({NET}) AS revenue FROM {{customer}}, {{orders}}, {{lineitem}}, {{supplier}}, {{nation}}, {{region}}
        WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND l_suppkey = s_suppkey AND c_nationkey = s_nationkey
          AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey AND r_name = 'ASIA'
          AND o_orderdate >= DATE '1994-01-01' AND o_orderdate < DATE '1995-01-01' GROUP BY ALL ORDER BY revenue DESC""",
    ),
    (
        f"FROM {{lineitem}} |> WHERE {_Q6} |> AGGREGATE sum(l_extendedprice * l_discount) AS revenue",
        f"SELECT sum(l_extendedprice * l_discount) FROM {{lineitem}} WHERE {_Q6}",
    ),
    (
        f"""WITH pair AS (FROM {{nation}} |> WHERE n_name IN ('FRANCE', 'GERMANY'))
        FROM {{supplier}} |> JOIN pair AS n1 ON s_nationkey = n1.n_nationkey
        |> JOIN {{lineitem}} ON s_suppkey = l_suppkey AND l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
        |> JOIN (FROM {{customer}} |> JOIN pair AS n2 ON c_nationkey = n2.n_nationkey |> JOIN {{orders}} ON c_custkey = o_custkey)
          ON o_orderkey = l_orderkey AND n1.n_name != n2.n_name
        |> AGGREGATE sum({NET}) AS revenue GROUP BY n1.n_name AS supp_nation, n2.n_name AS cust_nation, EXTRACT(year FROM l_shipdate) AS l_year
        |> ORDER BY supp_nation, cust_nation, l_year""",
        f"""SELECT n1.n_name, n2.n_name, year(l_shipdate), sum({NET})
        FROM {{supplier}}, {{lineitem}}, {{orders}}, {{customer}}, {{nation}} n1, {{nation}} n2
        WHERE s_suppkey = l_suppkey AND o_orderkey = l_orderkey AND c_custkey = o_custkey AND s_nationkey = n1.n_nationkey AND c_nationkey = n2.n_nationkey
          AND ((n1.n_name = 'FRANCE' AND n2.n_name = 'GERMANY') OR (n1.n_name = 'GERMANY' AND n2.n_name = 'FRANCE'))
          AND l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31' GROUP BY ALL ORDER BY 1, 2, 3""",
    ),
    (
        f"""FROM {{lineitem}} |> JOIN {{part}} ON p_partkey = l_partkey AND p_type = 'ECONOMY ANODIZED STEEL'
        |> JOIN (FROM {{customer}} |> SEMI JOIN {_nations_of("AMERICA")} ON c_nationkey = n_nationkey
          |> JOIN {{orders}} ON o_custkey = c_custkey AND o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31') ON l_orderkey = o_orderkey
        |> JOIN {{supplier}} ON s_suppkey = l_suppkey |> JOIN {{nation}} ON s_nationkey = n_nationkey
        |> AGGREGATE sum(CASE WHEN n_name = 'BRAZIL' THEN {NET} ELSE 0 END) / sum({NET}) AS mkt_share GROUP BY year(o_orderdate) AS o_year
        |> ORDER BY o_year""",
        f"""SELECT year(o_orderdate), sum(CASE WHEN n2.n_name = 'BRAZIL' THEN {NET} ELSE 0 END) / sum({NET})
        FROM {{part}}, {{supplier}}, {{lineitem}}, {{orders}}, {{customer}}, {{nation}} n1, {{nation}} n2, {{region}}
        WHERE p_partkey = l_partkey AND s_suppkey = l_suppkey AND l_orderkey = o_orderkey AND o_custkey = c_custkey
          AND c_nationkey = n1.n_nationkey AND n1.n_regionkey = r_regionkey AND r_name = 'AMERICA' AND s_nationkey = n2.n_nationkey
          AND o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31' AND p_type = 'ECONOMY ANODIZED STEEL' GROUP BY ALL ORDER BY 1""",
    ),
    (
        f"""FROM {{partsupp}} |> SEMI JOIN {{part}} ON p_partkey = ps_partkey AND p_name LIKE '%green%'
        |> JOIN {{supplier}} ON s_suppkey = ps_suppkey |> JOIN {{nation}} ON s_nationkey = n_nationkey
        |> JOIN {{lineitem}} ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey |> JOIN {{orders}} ON o_orderkey = l_orderkey
        |> AGGREGATE sum({NET} - ps_supplycost * l_quantity) AS sum_profit GROUP BY n_name, year(o_orderdate) AS o_year
        |> ORDER BY n_name, o_year DESC""",
        f"""SELECT n_name, year(o_orderdate), sum({NET} - ps_supplycost * l_quantity)
        FROM {{part}}, {{supplier}}, {{lineitem}}, {{partsupp}}, {{orders}}, {{nation}}
        WHERE s_suppkey = l_suppkey AND ps_suppkey = l_suppkey AND ps_partkey = l_partkey AND p_partkey = l_partkey
          AND o_orderkey = l_orderkey AND s_nationkey = n_nationkey AND p_name LIKE '%green%' GROUP BY ALL ORDER BY 1, 2 DESC""",
    ),
    (
        f"""FROM {{orders}} |> WHERE o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1994-01-01'
        |> JOIN {{lineitem}} ON l_orderkey = o_orderkey AND l_returnflag = 'R'
        |> JOIN {{customer}} ON c_custkey = o_custkey |> JOIN {{nation}} ON c_nationkey = n_nationkey
        |> AGGREGATE sum({NET}) AS revenue GROUP BY {_Q10} |> ORDER BY revenue DESC |> LIMIT 20""",
        f"""SELECT {_Q10}, sum({NET}) AS revenue FROM {{customer}}, {{orders}}, {{lineitem}}, {{nation}}
        WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1994-01-01'
          AND l_returnflag = 'R' AND c_nationkey = n_nationkey GROUP BY ALL ORDER BY revenue DESC LIMIT 20""",
    ),
    (
        """WITH stock AS (FROM {supplier} |> JOIN {nation} ON s_nationkey = n_nationkey AND n_name = 'GERMANY'
          |> JOIN {partsupp} ON ps_suppkey = s_suppkey |> EXTEND ps_supplycost * ps_availqty AS worth)
        FROM stock |> AGGREGATE sum(worth) AS value GROUP BY ps_partkey
        |> JOIN (FROM stock |> AGGREGATE sum(worth) * 0.0001 AS least) ON value > least
        |> DROP least |> ORDER BY value DESC, ps_partkey""",
        """WITH stock AS (SELECT ps_partkey, ps_supplycost * ps_availqty AS worth FROM {partsupp}, {supplier}, {nation}
          WHERE ps_suppkey = s_suppkey AND s_nationkey = n_nationkey AND n_name = 'GERMANY')
        SELECT ps_partkey, sum(worth) FROM stock GROUP BY ALL HAVING sum(worth) > (SELECT sum(worth) * 0.0001 FROM stock) ORDER BY 2 DESC, 1""",
    ),
    (
        f"""FROM {{lineitem}} |> WHERE {_Q12_WHERE} |> JOIN {{orders}} ON o_orderkey = l_orderkey
        |> AGGREGATE {_Q12} GROUP BY l_shipmode |> ORDER BY l_shipmode""",
        f"SELECT l_shipmode, {_Q12} FROM {{orders}}, {{lineitem}} WHERE o_orderkey = l_orderkey AND {_Q12_WHERE} GROUP BY ALL ORDER BY 1",
    ),
    (
        """FROM {customer} |> LEFT JOIN {orders} ON c_custkey = o_custkey AND o_comment NOT LIKE '%special%requests%'
        |> AGGREGATE count(o_orderkey) AS c_count GROUP BY c_custkey
        |> AGGREGATE count(*) AS custdist GROUP BY c_count |> ORDER BY custdist DESC, c_count DESC""",
        """SELECT c_count, count(*) FROM (SELECT c_custkey, count(o_orderkey) AS c_count FROM {customer}
          LEFT JOIN {orders} ON c_custkey = o_custkey AND o_comment NOT LIKE '%special%requests%' GROUP BY ALL) GROUP BY ALL ORDER BY 2 DESC, 1 DESC""",
    ),
    (
        f"""FROM {{lineitem}} |> WHERE l_shipdate >= DATE '1995-09-01' AND l_shipdate < DATE '1995-10-01'
        |> JOIN {{part}} ON l_partkey = p_partkey |> AGGREGATE {_Q14}""",
        f"SELECT {_Q14} FROM {{lineitem}}, {{part}} WHERE l_partkey = p_partkey AND l_shipdate >= DATE '1995-09-01' AND l_shipdate < DATE '1995-10-01'",
    ),
    (
        f"""WITH revenue AS (FROM {{lineitem}} |> WHERE l_shipdate >= DATE '1996-01-01' AND l_shipdate < DATE '1996-04-01'
          |> AGGREGATE sum({NET}) AS total_revenue GROUP BY l_suppkey)
        FROM revenue |> JOIN (FROM revenue |> AGGREGATE max(total_revenue) AS total_revenue) USING (total_revenue)
        |> JOIN {{supplier}} ON s_suppkey = l_suppkey |> SELECT s_suppkey, s_name, s_address, s_phone, total_revenue |> ORDER BY s_suppkey""",
        f"""WITH revenue AS (SELECT l_suppkey, sum({NET}) AS total_revenue FROM {{lineitem}}
          WHERE l_shipdate >= DATE '1996-01-01' AND l_shipdate < DATE '1996-04-01' GROUP BY ALL)
        SELECT s_suppkey, s_name, s_address, s_phone, total_revenue FROM {{supplier}}, revenue
        WHERE s_suppkey = l_suppkey AND total_revenue = (SELECT max(total_revenue) FROM revenue) ORDER BY 1""",
    ),
    (
        f"""FROM {{partsupp}} |> JOIN {{part}} ON p_partkey = ps_partkey AND {_Q16}
        |> ANTI JOIN {{supplier}} ON ps_suppkey = s_suppkey AND s_comment LIKE '%Customer%Complaints%'
        |> AGGREGATE count(DISTINCT ps_suppkey) AS supplier_cnt GROUP BY p_brand, p_type, p_size
        |> ORDER BY supplier_cnt DESC, p_brand, p_type, p_size""",
        f"""SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) FROM {{partsupp}}, {{part}} WHERE p_partkey = ps_partkey AND {_Q16}
          AND ps_suppkey NOT IN (SELECT s_suppkey FROM {{supplier}} WHERE s_comment LIKE '%Customer%Complaints%') GROUP BY ALL ORDER BY 4 DESC, 1, 2, 3""",
    ),
    (
        """WITH lines AS (FROM {lineitem} |> SEMI JOIN {part} ON p_partkey = l_partkey AND p_brand = 'Brand#23' AND p_container = 'MED BOX')
        FROM lines |> JOIN (FROM lines |> AGGREGATE 0.2 * avg(l_quantity) AS small GROUP BY l_partkey) USING (l_partkey)
        |> WHERE l_quantity < small |> AGGREGATE sum(l_extendedprice) / 7.0 AS avg_yearly""",
        """SELECT sum(l_extendedprice) / 7.0 FROM {lineitem}, {part} WHERE p_partkey = l_partkey AND p_brand = 'Brand#23' AND p_container = 'MED BOX'
          AND l_quantity < (SELECT 0.2 * avg(l_quantity) FROM {lineitem} WHERE l_partkey = p_partkey)""",
    ),
    (
        f"""FROM {{orders}}
        |> SEMI JOIN (FROM {{lineitem}} |> AGGREGATE sum(l_quantity) AS total GROUP BY l_orderkey |> WHERE total > 300) ON o_orderkey = l_orderkey
        |> JOIN {{customer}} ON c_custkey = o_custkey |> JOIN {{lineitem}} ON o_orderkey = l_orderkey
        |> AGGREGATE sum(l_quantity) GROUP BY {_Q18} |> ORDER BY o_totalprice DESC, o_orderdate |> LIMIT 100""",
        f"""SELECT {_Q18}, sum(l_quantity) FROM {{customer}}, {{orders}}, {{lineitem}} WHERE c_custkey = o_custkey AND o_orderkey = l_orderkey
          AND o_orderkey IN (SELECT l_orderkey FROM {{lineitem}} GROUP BY l_orderkey HAVING sum(l_quantity) > 300)
        GROUP BY ALL ORDER BY o_totalprice DESC, o_orderdate LIMIT 100""",
    ),
    (
        f"FROM {{lineitem}} |> WHERE {_Q19_LINES} |> JOIN {{part}} ON p_partkey = l_partkey AND ({_Q19}) |> AGGREGATE sum({NET}) AS revenue",
        f"SELECT sum({NET}) FROM {{lineitem}}, {{part}} WHERE p_partkey = l_partkey AND {_Q19_LINES} AND ({_Q19})",
    ),
    (
        """WITH forest AS (FROM {part} |> WHERE p_name LIKE 'forest%'),
          shipped AS (FROM {lineitem} |> WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
            |> SEMI JOIN forest ON l_partkey = p_partkey |> AGGREGATE 0.5 * sum(l_quantity) AS half GROUP BY l_partkey, l_suppkey)
        FROM {supplier} |> JOIN {nation} ON s_nationkey = n_nationkey AND n_name = 'CANADA'
        |> SEMI JOIN (FROM {partsupp} |> JOIN shipped ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey AND ps_availqty > half) ON s_suppkey = ps_suppkey
        |> SELECT s_name, s_address |> ORDER BY s_name""",
        """SELECT s_name, s_address FROM {supplier}, {nation} WHERE s_nationkey = n_nationkey AND n_name = 'CANADA'
          AND s_suppkey IN (SELECT ps_suppkey FROM {partsupp} WHERE ps_partkey IN (SELECT p_partkey FROM {part} WHERE p_name LIKE 'forest%')
            AND ps_availqty > (SELECT 0.5 * sum(l_quantity) FROM {lineitem} WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey
              AND l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01')) ORDER BY 1""",
    ),
    (
        """FROM {supplier} |> JOIN {nation} ON s_nationkey = n_nationkey AND n_name = 'SAUDI ARABIA'
        |> JOIN {lineitem} AS l1 ON s_suppkey = l_suppkey AND l_receiptdate > l_commitdate
        |> SEMI JOIN {orders} ON o_orderkey = l_orderkey AND o_orderstatus = 'F'
        |> SEMI JOIN {lineitem} AS l2 ON l2.l_orderkey = l1.l_orderkey AND l2.l_suppkey <> l1.l_suppkey
        |> ANTI JOIN {lineitem} AS l3 ON l3.l_orderkey = l1.l_orderkey AND l3.l_suppkey <> l1.l_suppkey AND l3.l_receiptdate > l3.l_commitdate
        |> AGGREGATE count(*) AS numwait GROUP BY s_name |> ORDER BY numwait DESC, s_name |> LIMIT 100""",
        """SELECT s_name, count(*) FROM {supplier}, {lineitem} l1, {orders}, {nation}
        WHERE s_suppkey = l1.l_suppkey AND o_orderkey = l1.l_orderkey AND o_orderstatus = 'F' AND l1.l_receiptdate > l1.l_commitdate
          AND EXISTS (FROM {lineitem} l2 WHERE l2.l_orderkey = l1.l_orderkey AND l2.l_suppkey <> l1.l_suppkey)
          AND NOT EXISTS (FROM {lineitem} l3 WHERE l3.l_orderkey = l1.l_orderkey AND l3.l_suppkey <> l1.l_suppkey AND l3.l_receiptdate > l3.l_commitdate)
          AND s_nationkey = n_nationkey AND n_name = 'SAUDI ARABIA' GROUP BY ALL ORDER BY 2 DESC, 1 LIMIT 100""",
    ),
    (
        f"""WITH chosen AS (FROM {{customer}} |> WHERE {_Q22})
        FROM chosen |> JOIN (FROM chosen |> WHERE c_acctbal > 0.00 |> AGGREGATE avg(c_acctbal) AS usual) ON c_acctbal > usual
        |> ANTI JOIN {{orders}} ON o_custkey = c_custkey
        |> AGGREGATE count(*) AS numcust, sum(c_acctbal) AS totacctbal GROUP BY substring(c_phone FROM 1 FOR 2) AS cntrycode |> ORDER BY cntrycode""",
        f"""SELECT substring(c_phone, 1, 2), count(*), sum(c_acctbal) FROM {{customer}} WHERE {_Q22}
          AND c_acctbal > (SELECT avg(c_acctbal) FROM {{customer}} WHERE c_acctbal > 0.00 AND {_Q22})
          AND NOT EXISTS (FROM {{orders}} WHERE o_custkey = c_custkey) GROUP BY ALL ORDER BY 1""",
    ),
]


def queries(root: Path) -> dict[str, tuple[str, str]]:
    """By name, the pipeline and the SQL over the tables in `root`."""
    paths = {table: f"'{root}/{table}.parquet'" for table in TABLES}
    return {
        f"tpch_{i:02}": (pipeline.format(**paths), sql.format(**paths))
        for i, (pipeline, sql) in enumerate(_QUERIES, 1)
    }
