-- wrk script: sends random lines of a file. A line of JSON is a body, and any other is a URL-encoded word.
local requests = {}

function init(arguments)
  for line in io.lines(arguments[1]) do
    if line:sub(1, 1) == "{" then
      requests[#requests + 1] = wrk.format("POST", wrk.path, {["Content-Type"] = "application/json"}, line)
    else
      requests[#requests + 1] = wrk.format("GET", wrk.path .. "?word=" .. line)
    end
  end
end

function request()
  return requests[math.random(#requests)]
end

function done(summary, latency)
  local failed = summary.errors.status + summary.errors.read + summary.errors.timeout
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, failed)
end
