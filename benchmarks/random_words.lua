-- wrk script: asks for the neighbours of random words, from a file of URL-encoded ones.
local requests = {}

function init(arguments)
  for word in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("GET", wrk.path .. "?word=" .. word)
  end
end

function request()
  return requests[math.random(#requests)]
end

function done(summary, latency)
  local failed = summary.errors.status + summary.errors.read + summary.errors.timeout
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, failed)
end
