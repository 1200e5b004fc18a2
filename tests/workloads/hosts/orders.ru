# A Rack application whose requests queue for a mutex.
class Orders
  LOCK = Mutex.new

  def fetch_rates = sleep(0.3)

  def convert_prices = LOCK.synchronize { fetch_rates }

  def call(request)
    convert_prices if request["PATH_INFO"] == "/mutex"
    [200, {}, ["ok"]]
  end
end

run Orders.new
