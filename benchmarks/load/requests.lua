-- Arguments: kind, learners, a file of question ids, a name for this run, the mean pause in ms,
-- the number of courses, or 0 for the one in the URL, and for `next` a file of goals. Each line of
-- that has a JSON array of skills and then their questions, between tabs.
local kind, learners, run, pause, courses
local questions, goals = {}, {}
sent = 0

function init(args)
  kind, learners, run, pause = args[1], tonumber(args[2]), args[4], tonumber(args[5])
  courses = tonumber(args[6])
  for line in io.lines(args[3]) do questions[#questions + 1] = line end
  if kind == "next" then
    for line in io.lines(args[7]) do
      local cells = {}
      for cell in line:gmatch("[^\t]+") do cells[#cells + 1] = cell end
      goals[#goals + 1] = cells
    end
  end
  math.randomseed(tonumber(run))
  wrk.headers["Content-Type"] = "application/json"
  if pause == 0 then delay = nil end
end

-- Exponential pauses make the arrivals random.
function delay()
  return math.floor(-pause * math.log(1 - math.random()) + 0.5)
end

local function question()
  return questions[math.random(#questions)]
end

local function answer(learner, question_id)
  sent = sent + 1
  return string.format(
    '{"learner_id":"l%s","question_id":"%s","correct":%s,"event_id":"%s-%d"}',
    learner, question_id or question(), math.random() < 0.65, run, sent)
end

function request()
  local learner = math.random(learners)
  local course = courses > 0 and "/courses/c" .. math.random(courses) or wrk.path:gsub("/$", "")
  if kind == "one" then
    return wrk.format("POST", course .. "/interactions", nil, answer(learner))
  elseif kind == "new" then
    -- A twentieth are a learner's first answer, and as many a question's.
    local draw, name = math.random(20), "new-" .. run .. "-" .. sent
    local body = answer(draw == 1 and name or learner, draw == 2 and name or nil)
    return wrk.format("POST", course .. "/interactions", nil, body)
  elseif kind == "next" then
    local goal = goals[learner % #goals + 1]
    sent = sent + 1
    local body = string.format(
      '{"answer":{"question_id":"%s","correct":%s,"event_id":"%s-%d"},"skills":%s}',
      goal[math.random(2, #goal)], math.random() < 0.65, run, sent, goal[1])
    return wrk.format("POST", course .. "/learners/l" .. learner .. "/next", nil, body)
  elseif kind == "array" then
    local answers = {}
    for i = 1, 1000 do
      answers[i] = answer(learner)
      if i % 50 == 0 then learner = math.random(learners) end
    end
    return wrk.format("POST", course .. "/interactions", nil, "[" .. table.concat(answers, ",") .. "]")
  end
  if kind == "recommend" then
    return wrk.format("GET", course .. "/learners/l" .. learner .. "/recommendations")
  end
  local query = {"limit=100000"}
  if kind == "twenty" then
    for i = 1, 20 do query[i] = "question_id=" .. question() end
  end
  local path = "/learners/l" .. learner .. "/predictions?" .. table.concat(query, "&")
  return wrk.format("GET", course .. path)
end

local threads = {}

function setup(thread)
  threads[#threads + 1] = thread
end

function done(summary, latency)
  local e = summary.errors
  print(string.format(
    '{"requests":%d,"seconds":%f,"errors":%d,"p50_ms":%f,"p99_ms":%f,"answers_sent":%d}',
    summary.requests, summary.duration / 1e6, e.connect + e.read + e.write + e.status + e.timeout,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, threads[1]:get("sent")))
end
