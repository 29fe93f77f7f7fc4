# The public files, and how each is cleaned before any contender sees it. docs/benchmarks.md names
# their publishers. `unused` holds identifiers and columns that are not known before a sale.
king_county:
  file: king_county.csv
  rename: {lat: latitude, long: longitude}
  date: [date, "%Y%m%dT%H%M%S"]
  codes: [zipcode]
  unused: [id]
miami:
  file: miami.csv
  rename: {SALE_PRC: price, LATITUDE: latitude, LONGITUDE: longitude}
  unused: [PARCELNO]
beijing:
  file: beijing.csv
  rename: {totalPrice: price, Lat: latitude, Lng: longitude}
  date: [tradeTime, "%Y%m%d"]
  codes: [district, buildingType, renovationCondition, buildingStructure]
  unused: ["Unnamed: 0", Cid, communityAverage, followers]
  where: price > 0.5 * square and tradeTime > 20110000
lucas:
  file: lucas.csv
  rename: {lat: latitude, long: longitude}
  date: [sdate, "%y%m%d"]
  unused: [avalue, syear, s1993, s1994, s1995, s1996, s1997, s1998]
ames:
  file: ames.csv
  rename: {SalePrice: price, Latitude: latitude, Longitude: longitude}
  codes: [MS SubClass]
  unused: [Order, PID]
california:
  file: california.csv
  rename: {median_house_value: price}
singapore:
  file: singapore.parquet
  rename: {resale_price: price}
  date: [month, "%Y-%m"]
  unused: [_id, block, address, postal, remaining_lease, cat_remaining_lease_years]
sindian:
  file: sindian.xlsx
  rename: {Y house price of unit area: price, X5 latitude: latitude, X6 longitude: longitude}
  unused: ["No"]
bengaluru:
  file: bengaluru.csv
  numeric: [total_sqft]
