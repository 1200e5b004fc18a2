// An Express application with a route that keeps the event loop busy.
const express = require("express");

function scoreOffers() {
  let score = 0;
  for (let i = 0; i < 3e6; i++) score = (score * 31 + i) % 1000003;
  return score;
}

express()
  .get("/hello", (request, response) => response.send("ok"))
  .get("/hot", (request, response) => response.json(scoreOffers()))
  .listen(Number(process.argv[2]), "127.0.0.1");
