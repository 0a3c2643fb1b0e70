#include "engine/fill/post.h"

#include <utility>

namespace rigscale::fill {
namespace {

[[noreturn]] void lost_queue() { throw RedisError(RedisError::Kind::no_queue, "lost the queue"); }

}  // namespace

void Post::open(Redis& redis) {
  waiting_.clear();
  job_of_request_.clear();
  last_answer_ = "0";
  // A player that died is cleared away by whoever next reads the roster, so enrolling comes first.
  present(redis, Roster::players);
  stay(redis);
  redis.queue({"DEL", requests_, answers_});
  redis.queue({"XADD", answers_, "*", "open", "1"});
  redis.call({"XGROUP", "CREATE", requests_, kGroup, "0", "MKSTREAM"});
}

void Post::stay(Redis& redis) const {
  constexpr double kSeconds = 15;
  enrol(redis, Roster::players, player_, kSeconds);
}

void Post::send(Redis& redis, Key job, const Request& request) {
  queue_request(redis, player_, request);
  const Reply id = redis.collect().back();
  if (id.is_nil()) lost_queue();
  waiting_[job] = id.text();
  job_of_request_.emplace(id.text(), job);
}

void Post::withdraw(Redis& redis, Key job) {
  const auto request = waiting_.extract(job);
  if (request) redis.call({"XDEL", requests_, request.mapped()});
}

std::vector<Post::Letter> Post::receive(Redis& redis, bool wait) {
  redis.queue({"XLEN", requests_});
  redis.queue({"EXISTS", answers_});
  Redis::Words read{"XREAD", "STREAMS", answers_, last_answer_};
  if (wait) read.insert(read.begin() + 1, {"BLOCK", "10"});
  redis.queue(read);
  const std::vector<Reply> replies = redis.collect();

  std::vector<Letter> letters;
  const Reply entries = replies[2][0][1];
  for (std::size_t i = 0; i < entries.size(); ++i) {
    last_answer_ = entries[i][0].text();
    const std::optional<Answer> answer = read_answer(entries[i][1]);
    const auto job = answer ? job_of_request_.find(answer->request) : job_of_request_.end();
    if (job == job_of_request_.end()) continue;
    letters.push_back({job->second, *answer});
    const auto open = waiting_.find(job->second);
    if (open != waiting_.end() && open->second == answer->request) waiting_.erase(open);
    job_of_request_.erase(job);
  }
  if (replies[1].integer() == 0 || std::cmp_less(replies[0].integer(), waiting_.size())) {
    lost_queue();
  }
  return letters;
}

}  // namespace rigscale::fill
